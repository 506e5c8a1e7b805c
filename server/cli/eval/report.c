// The page has no scripts and fetches nothing, so it can be mailed or archived as it is.
#include "server/cli/eval/eval.h"

#include <nettle/base64.h>

enum { MOST_MISSED = 10 };

static const char head[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width'>\n"
    "<meta http-equiv=Content-Security-Policy\n"
    "  content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<title>faced evaluation</title>\n<style>\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:#1c2128;max-width:66em;margin:2em "
    "auto;padding:0 1em}\n"
    "h1{font-size:1.6em;overflow-wrap:anywhere} h2{font-size:1.15em;margin-top:1.6em}\n"
    "figure{margin:0} figcaption,.note{color:#57606a;font-size:.9em}\n"
    ".plots{display:flex;flex-wrap:wrap;gap:0 2em} .plots figure{flex:1 1 24em;max-width:36em}\n"
    "svg text{font-size:12px;fill:#57606a} .grid{stroke:#e1e4e8}\n"
    ".series path{fill:none;stroke:currentColor;stroke-width:1.8} "
    "circle{stroke:currentColor;stroke-width:1.8;stroke-dasharray:none}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:.2em 1.4em;list-style:none;padding:0}\n"
    ".scroll{overflow-x:auto} table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.2em .8em;border-bottom:1px solid #e1e4e8;text-align:right}\n"
    "td:not(.note){white-space:nowrap}\n"
    "th:first-child,td:first-child,td.note{text-align:left} "
    ".best{background:#e6f4ea;font-weight:600}\n"
    "img{width:72px;height:88px;image-rendering:pixelated;margin-bottom:.6em}\n"
    ".bases{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(31em,100%),1fr))}\n"
    "</style>\n";

void eval_write_html_text(const char *text, FILE *out) {
    for (; *text; text++)
        if (*text == '<' || *text == '>' || *text == '&' || *text == '"' || *text == '\'')
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
}

static void write_element(const char *start_tag, const char *text, FILE *out) {
    fputs(start_tag, out);
    eval_write_html_text(text, out);
}

static void write_results(const Eval *eval, size_t best, FILE *out) {
    fputs("<h2>Results</h2><div class=scroll><table>\n<tr>", out);
    for (int column = 0; column < EVAL_COLUMNS; column++)
        write_element("<th>", eval_headings[column], out);
    for (size_t row = 0; row < eval->rows; row++) {
        const FacedResult *result = &eval->results[row];
        char cell[EVAL_CELL_SIZE];
        fputs(row == best ? "\n<tr class=best>" : "\n<tr>", out);
        for (int column = 0; column < (result->failed ? EVAL_ACCURACY : EVAL_COLUMNS); column++)
            write_element("<td>", eval_cell(eval, row, column, cell), out);
        if (result->failed)
            write_element("<td class=note colspan=6>", result->error.message, out);
    }
    fputs("\n</table></div><p class=note>Rank 1: the nearest person is the right one. SD: its "
          "standard deviation between splits. Known named: right, and within the threshold. Times "
          "are processor time for one training run, and for projecting and searching one "
          "probe.</p>\n",
          out);
}

// The face that was missed most, of those that come after `previous` in that order.
static const FacedMisses *next_missed(const FacedMisses *all, size_t count,
                                      const FacedMisses *previous) {
    const FacedMisses *next = NULL;
    for (const FacedMisses *face = all; face < all + count; face++) {
        bool later = !previous || face->missed < previous->missed ||
                     (face->missed == previous->missed && face > previous);
        if (later && face->missed > (next ? next->missed : 0))
            next = face;
    }
    return next;
}

static void write_misses(const Eval *eval, const FacedMisses *all, FILE *out) {
    const EvalFaces *faces = &eval->faces;
    const FacedMisses *face = next_missed(all, faces->stack.count, NULL);
    if (!face)
        return;
    fputs("<h2>Faces that the best row missed most</h2><p class=note>Check these for a wrong label "
          "or a poor image.</p><div class=scroll><table>\n<tr><th>File<th>Missed<th>Last taken for",
          out);
    for (int listed = 0; face && listed < MOST_MISSED; listed++) {
        write_element("\n<tr><td>", eval_name(&faces->files, face - all), out);
        fprintf(out, "<td>%u of %u", face->missed, face->probed);
        write_element("<td>", eval_name(&faces->people, face->taken_for), out);
        face = next_missed(all, faces->stack.count, face);
    }
    fputs("\n</table></div>\n", out);
}

static void write_picture(const FacedBuffer *png, FILE *out) {
    enum { CHUNK = 3 * 256 };
    char text[BASE64_ENCODE_RAW_LENGTH(CHUNK)];
    fputs("<img alt='A basis pattern' src='data:image/png;base64,", out);
    for (size_t start = 0; start < png->size; start += CHUNK) {
        size_t size = FACED_MIN(CHUNK, png->size - start);
        base64_encode_raw(text, size, png->data + start);
        fwrite(text, 1, BASE64_ENCODE_RAW_LENGTH(size), out);
    }
    fputs("'>\n", out);
}

static void write_bases(const Eval *eval, FILE *out) {
    bool any = false;
    for (size_t row = 0; row < eval->rows; row++) {
        const FacedBuffer *bases = eval->results[row].bases;
        if (!bases->size || eval_best_row(eval, eval->labels[row]) != row)
            continue;
        if (!any)
            fputs("<h2>Bases</h2><p class=note>The patterns that the first features respond to, in "
                  "the descriptor's matrix. Grey is zero.</p><div class=bases>\n",
                  out);
        any = true;
        write_element("<figure><figcaption>", eval->labels[row], out);
        fputs("</figcaption>", out);
        for (size_t i = 0; i < FACED_BASES && bases[i].size; i++)
            write_picture(&bases[i], out);
        fputs("</figure>\n", out);
    }
    fputs(any ? "</div>\n" : "", out);
}

void eval_write_report(const Eval *eval, FILE *out) {
    size_t best = eval_best_row(eval, NULL);
    fputs(head, out);
    write_element("<h1>Evaluation of ", eval->folder, out);
    fputs("</h1>\n<p>", out);
    eval_write_summary(eval, out);
    fputs("</p>\n", out);
    eval_write_plots(eval, out);
    write_results(eval, best, out);
    if (best < eval->rows)
        write_misses(eval, eval->results[best].misses, out);
    write_bases(eval, out);
}
