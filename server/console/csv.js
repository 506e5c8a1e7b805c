// Reads a CSV file (RFC 4180) as spreadsheets save it.

const SEPARATORS = [",", ";", "\t"];

function decode(bytes) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

// Whichever the headings have most of.
function separatorOf(text) {
  const headings = text.trimStart().replace(/"[^"]*"/g, "").split("\n", 1)[0];
  return SEPARATORS.toSorted((a, b) => headings.split(b).length - headings.split(a).length)[0];
}

// Gives {row, cells} for each row that has any text, numbered as in a spreadsheet. Cells are
// trimmed and in NFC.
export function readCsv(bytes) {
  const text = `${decode(bytes).replace(/\r\n?/g, "\n").normalize()}\n`;
  const end = `${separatorOf(text)}\n`;
  const cell = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)" *|(?! *")([^${end}]*))([${end}])`, "y");
  const rows = [];
  for (let row = 1, cells = []; cell.lastIndex < text.length;) {
    const [, quoted, plain, after] = cell.exec(text) ?? [];
    if (!after) throw new Error(`Row ${row} has a quote that does not end with its cell.`);
    cells.push((plain ?? quoted.replaceAll('""', '"')).replaceAll("\u00a0", " ").trim());
    if (after !== "\n") continue;
    if (cells.some(Boolean)) rows.push({ row, cells });
    [row, cells] = [row + 1, []];
  }
  return rows;
}
