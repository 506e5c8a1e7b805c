// A list that grows by a page on request.
import { fill, h } from "./dom.js";
import { button, problem } from "./widgets.js";

// Divides into full rows of 2, 3, 4 or 6.
const PAGE_SIZE = 48;

// Appends `render(item)` to `list` for each of the reply's `member`. Gives the list with a
// button for the next page, or `empty` if there is nothing to list.
export async function paged({ resource, query, member, list, render, empty }) {
  const footer = h("div.more");

  async function load(cursor) {
    const page = await resource.get({ ...query, limit: PAGE_SIZE, cursor });
    const items = page[member].map(render);
    list.append(...items);
    fill(footer, page.next_cursor && moreButton(page.next_cursor));
    return items;
  }

  const moreButton = (cursor) => button("Show more", async ({ currentTarget }) => {
    currentTarget.disabled = true;
    try {
      const [first] = await load(cursor);
      first?.querySelector("a, button").focus();
    } catch (error) {
      fill(footer, problem(error), moreButton(cursor));
    }
  });

  return (await load()).length ? [list, footer] : empty;
}
