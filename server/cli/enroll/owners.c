#include "server/cli/enroll/owners.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 10 };

typedef struct {
    const Listed *owner;
    bool refused;
    bool is_shortened; // the owner's path fits only without its first folders
} Claim;

typedef struct {
    Remote *remote;
    Roster *roster;
    const Photos *photos;
    size_t prefix;       // the length of the folder's own path in each photo's
    Lookup files, stems; // of the photos' paths within the folder, with and without extension
    Lookup entries;      // of the folder itself, photos or not
    Lookup display_names;
    Claim *claims; // one for each photo
    bool named_only;
    size_t shortened;
} Search;

static const char *inner_path(const Search *search, size_t photo) {
    const char *path = search->photos->list[photo].path + search->prefix;
    return path + strspn(path, "/");
}

static void cut_extension(const char *path, char stem[static PATH_MAX]) {
    const char *dot = strrchr(path, '.');
    const size_t length = dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path);
    snprintf(stem, PATH_MAX, "%.*s", (int)length, path);
}

static bool index_names(Search *search) {
    FacedError *error = &search->remote->error;
    bool ok = true;
    for (size_t i = 0; ok && i < search->photos->count; i++) {
        char stem[PATH_MAX];
        cut_extension(inner_path(search, i), stem);
        ok = lookup_add(&search->files, inner_path(search, i), i, error) &&
             lookup_add(&search->stems, stem, i, error);
    }
    for (size_t i = 0; ok && i < search->roster->count; i++) {
        const char *name = member_text(search->roster->people[i].fields, "display_name");
        ok = !*name || lookup_add(&search->display_names, name, i, error);
    }
    return ok;
}

static bool index_entries(Search *search, const char *folder) {
    FacedError *error = &search->remote->error;
    DIR *entries = opendir(folder);
    if (!entries)
        return faced_fail(error, FACED_INVALID, "unreadable", "Cannot read %.300s.", folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));)
        ok = *entry->d_name == '.' || lookup_add(&search->entries, entry->d_name, 0, error);
    closedir(entries);
    return ok;
}

static void refuse(Search *search, size_t photo, const char *reason) {
    if (!search->claims[photo].refused)
        remote_refuse(search->remote, search->photos->list[photo].path, reason);
    search->claims[photo].refused = true;
}

// A path from another machine, such as C:\HR\photos\alice.jpg, loses folders until it fits. It
// keeps one that is here too: if bob/1.jpg is missing, 1.jpg is someone else's.
static Match find_file(Search *search, const char *name, size_t *photo, bool *is_shortened) {
    char path[SHEET_MAX_CELL + 1];
    snprintf(path, sizeof path, "%s", name);
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    *is_shortened = false;
    for (char *rest = path;;) {
        Match match = lookup_find(&search->files, rest, photo);
        if (match || (match = lookup_find(&search->stems, rest, photo)))
            return match;
        const char *folder = strsep(&rest, "/");
        size_t unused;
        if (!rest || lookup_find(&search->entries, folder, &unused))
            return MATCH_NONE;
        *is_shortened |= strcmp(folder, ".") != 0;
    }
}

// Deals with the name only if it needs shortening just when `shortening` says so.
static void claim_file(Search *search, const Listed *person, const char *name, bool shortening) {
    size_t photo;
    bool is_shortened;
    Match match = find_file(search, name, &photo, &is_shortened);
    if (is_shortened != shortening)
        return;
    Claim *claim = &search->claims[match ? photo : 0];
    const bool has_rival = match && claim->owner && claim->owner != person;
    if (has_rival && is_shortened && !claim->is_shortened)
        match = MATCH_NONE;
    char text[500];
    if (match == MATCH_NONE || match == MATCH_SEVERAL) {
        snprintf(text, sizeof text, "Line %zu: %.300s", person->line, name);
        if (!person->passed_over)
            remote_refuse(search->remote, text,
                          match ? "Several photos in the folder have that name. Give the exact one."
                                : "The folder has no such photo.");
        return;
    }
    if (has_rival) {
        snprintf(text, sizeof text,
                 "Lines %zu and %zu both name it, so it is enrolled for neither.",
                 claim->owner->line, person->line);
        refuse(search, photo, text);
    } else if (is_shortened && ++search->shortened <= MOST_SHOWN) {
        terminal_line(stdout, "Line %zu: %s is taken to be %s.", person->line, name,
                      search->photos->list[photo].path);
    }
    if (!claim->owner)
        *claim = (Claim){person, .is_shortened = is_shortened};
}

static void claim_named_files(Search *search, const Listed *person, bool shortening) {
    for (const cJSON *cell = person->photos->child; cell; cell = cell->next) {
        const char *rest = cell->valuestring;
        size_t photo;
        bool is_shortened;
        // As in "Hopper, Grace.jpg", the comma may be part of the name.
        if (!strpbrk(rest, "/\\") && find_file(search, rest, &photo, &is_shortened))
            claim_file(search, person, rest, shortening);
        else
            for (char name[SHEET_MAX_CELL + 1]; cell_next(&rest, name);)
                claim_file(search, person, name, shortening);
    }
}

// Takes a number off the end, as in alice_2, alice-2 or alice (2). False if there is none.
static bool cut_number(char *stem) {
    char *end = strchr(stem, '\0');
    end -= end > stem && end[-1] == ')';
    const char *digits_end = end;
    while (end > stem && isdigit((unsigned char)end[-1]))
        end--;
    const char *digits = end;
    while (end > stem && strchr(" _-.(", end[-1]))
        end--;
    *end = '\0';
    return digits < digits_end && end < digits && end > stem;
}

static Match find_person(Search *search, const char *name, size_t *person) {
    const Match match = lookup_find(&search->roster->names, name, person);
    return match ? match : lookup_find(&search->display_names, name, person);
}

static void claim_by_name(Search *search, size_t photo) {
    const char *folder = search->photos->list[photo].folder;
    char stem[PATH_MAX];
    cut_extension(basename(inner_path(search, photo)), stem);
    size_t index;
    Match match = folder ? find_person(search, folder, &index) : MATCH_NONE;
    // In the folder of someone who has left, 1.jpg is not a photo of person 1.
    if (!folder && !(match = find_person(search, stem, &index)) && cut_number(stem))
        match = find_person(search, stem, &index);
    if (match == MATCH_SEVERAL)
        refuse(search, photo, "Its name fits several people. Name it after the person's id.");
    else if (match && !search->roster->people[index].photos->child)
        search->claims[photo].owner = &search->roster->people[index];
}

// What cannot be resolved cannot be read either, and reading it will say why.
static bool leads_out(const char *root, const char *path) {
    char real[PATH_MAX];
    const size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    return realpath(path, real) && (strncmp(real, root, length) != 0 || real[length] != '/');
}

static int by_owner(const void *first, const void *second) {
    const OwnedPhoto *a = first, *b = second;
    return a->person != b->person ? (a->person > b->person ? 1 : -1) : strverscmp(a->path, b->path);
}

static bool collect(Search *search, const char *folder, FacedBuffer *owned) {
    char root[PATH_MAX];
    FacedError *error = &search->remote->error;
    if (!realpath(folder, root))
        return faced_fail(error, FACED_INVALID, "unreadable", "Cannot read %.300s.", folder);
    size_t unowned = 0;
    for (size_t i = 0; i < search->photos->count; i++) {
        const Claim *claim = &search->claims[i];
        const OwnedPhoto photo = {claim->owner, search->photos->list[i].path};
        if (claim->refused || (claim->owner ? claim->owner->passed_over : search->named_only))
            continue;
        if (!claim->owner && ++unowned <= MOST_SHOWN)
            terminal_line(stdout, "The photo %s is of no one in the list.", photo.path);
        else if (claim->owner && leads_out(root, photo.path))
            refuse(search, i, "It is a link that leads out of the folder. Copy the photo in.");
        else if (claim->owner && !faced_buffer_append(owned, &photo, sizeof photo, error))
            return false;
    }
    if (unowned > MOST_SHOWN)
        terminal_line(stdout, "In all, %zu photos are of no one in the list.", unowned);
    if (owned->size)
        qsort(owned->data, owned->size / sizeof(OwnedPhoto), sizeof(OwnedPhoto), by_owner);
    return true;
}

bool owners_find(Remote *remote, Roster *roster, const char *folder, const Photos *photos,
                 bool named_only, FacedBuffer *owned) {
    size_t prefix = strlen(folder);
    while (prefix && folder[prefix - 1] == '/')
        prefix--;
    Search search = {.remote = remote,
                     .roster = roster,
                     .photos = photos,
                     .prefix = prefix,
                     .named_only = named_only,
                     .claims = faced_allocate((photos->count + 1) * sizeof(Claim), &remote->error)};
    bool ok = search.claims && index_names(&search) && index_entries(&search, folder);
    // Whole paths go first, so that a shortened one cannot take what another row names.
    for (int shortening = 0; shortening < 2; shortening++)
        for (size_t i = 0; ok && i < roster->count; i++)
            claim_named_files(&search, &roster->people[i], shortening);
    if (search.shortened > MOST_SHOWN)
        terminal_line(stdout, "In all, %zu paths are taken without their first folders.",
                      search.shortened);
    for (size_t i = 0; ok && !named_only && i < photos->count; i++)
        if (!search.claims[i].owner)
            claim_by_name(&search, i);
    ok = ok && collect(&search, folder, owned);
    lookup_free(&search.files);
    lookup_free(&search.stems);
    lookup_free(&search.entries);
    lookup_free(&search.display_names);
    free(search.claims);
    return ok;
}
