#include "server/base/groups.h"

#include "server/base/names.h"

#include <nettle/sha2.h>
#include <string.h>

bool group_name_parse(const char *text, GroupName *name, FacedError *error) {
    PersonName parsed;
    const bool ok = person_name_parse(text, &parsed, error);
    if (!ok && error->kind != FACED_INVALID)
        return false;
    // A stray space would make another group that looks the same.
    const size_t length = ok ? strlen(parsed.text) : 0;
    if (!ok || length >= GROUP_NAME_SIZE || *parsed.text == ' ' || parsed.text[length - 1] == ' ')
        return faced_fail(error, FACED_INVALID, "invalid_name",
                          "A group's name has 1 to %d bytes of UTF-8, with no control character, "
                          "and no space at either end.",
                          GROUP_NAME_SIZE - 1);
    copy_text(name->text, parsed.text);
    return true;
}

int64_t group_id(const GroupName *name) {
    if (!*name->text)
        return 0;
    struct sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, strlen(name->text), (const uint8_t *)name->text);
    uint64_t hash;
    sha256_digest(&context, sizeof hash, (uint8_t *)&hash);
    return (int64_t)(hash % INT64_MAX) + 1;
}

bool group_list_add(GroupList *list, const GroupName *name, FacedError *error) {
    if (group_list_has(list->text, name))
        return true;
    int count = 0;
    GroupName each;
    for (const char *rest = list->text; group_list_next(&rest, &each);)
        count++;
    if (count == MAX_GROUPS)
        return faced_fail(error, FACED_INVALID, "too_many_groups",
                          "A person may be in at most %d groups.", MAX_GROUPS);
    const size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s\n", used ? "" : "\n", name->text);
    return true;
}

bool group_list_next(const char **list, GroupName *name) {
    *list += strspn(*list, "\n");
    const size_t length = strcspn(*list, "\n");
    snprintf(name->text, sizeof name->text, "%.*s", (int)length, *list);
    *list += length;
    return length;
}

bool group_list_has(const char *list, const GroupName *name) {
    bool found = !*name->text;
    for (GroupName each; !found && group_list_next(&list, &each);)
        found = strcmp(each.text, name->text) == 0;
    return found;
}
