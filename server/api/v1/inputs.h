// Fields that several routes read. A failure is the request's, or is sticky in its fields.
#pragma once

#include "server/api/request.h"

// "image" or "matrix", whichever the recipe takes.
FacedBytes read_input(Fields *fields, const FacedRecipe *recipe);
// The field "identity", which must be there.
const char *read_identity(Fields *fields);
// Ends the reading of fields, and gives the person's name in the path.
bool read_path_name(Request *request, PersonName *name);
// The field "group". Without it, the name is left as it is.
bool read_group(Request *request, GroupName *group);
// True if the field is there.
bool read_false_match_rate(Fields *fields, double *rate);

// Reads "limit" and "cursor" as the last fields, and opens the reply's list under `key`. Without a
// cursor, the page keeps the position that it has. A cursor is an id, and in a list
// `by_name` that comes after the text in hexadecimal and a dot.
bool read_page(Request *request, const char *key, bool by_name, Page *page);
// Ends the list with the next page's cursor. The second also sends it.
void end_page(Request *request, const Page *page);
bool reply_page(Request *request, const Page *page);
