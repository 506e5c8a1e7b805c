// A list that grows by a page on request.
import { api } from "./api.js";
import { fill, h } from "./dom.js";
import { button, problem } from "./widgets.js";

// Divides into full rows of 2, 3, 4 or 6.
export const PAGE_SIZE = 48;
const LARGEST_PAGE = 1000;

function focusOn(item) {
  const control = item.querySelector("a, button");
  if (!control) item.tabIndex = -1;
  (control ?? item).focus();
}

// Appends `render(item)` to `list` for each of the reply's `member`. Gives the list with a
// button for the next page, or `empty` if there is nothing to list. `first` is the first
// page's size, and `onpage` gets each reply.
export async function paged(options) {
  const { resource, query, member, first = PAGE_SIZE, onpage, list, render, empty } = options;
  const footer = h("div.more");

  async function load(cursor) {
    const page = await resource.get({ ...query, limit: cursor ? PAGE_SIZE : first, cursor });
    onpage?.(page);
    const items = page[member].map(render);
    list.append(...items);
    fill(footer, page.next_cursor && moreButton(page.next_cursor));
    return items;
  }

  const moreButton = (cursor) => button("Show more", async ({ currentTarget }) => {
    currentTarget.disabled = true;
    try {
      const [item] = await load(cursor);
      if (item) focusOn(item);
    } catch (error) {
      fill(footer, problem(error), moreButton(cursor));
    }
  });

  return (await load()).length ? [list, footer] : empty;
}

// The reply's `member`, from all pages.
export async function everything(resource, member, query) {
  const items = [];
  let cursor;
  do {
    const page = await resource.get({ ...query, limit: LARGEST_PAGE, cursor });
    items.push(...page[member]);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

export const collectionNames = async () =>
  (await everything(api.at("collections"), "collections")).map(({ name }) => name).sort();
