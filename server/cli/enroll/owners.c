#include "server/cli/enroll/owners.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 10 };

typedef struct {
    const Listed *owner;
    bool refused;
} Claim;

typedef struct {
    Remote *remote;
    Roster *roster;
    const Photos *photos;
    size_t prefix;       // the length of the folder's own path in each photo's
    Lookup files, stems; // of the photos' paths within the folder, with and without extension
    Lookup display_names;
    Claim *claims; // one for each photo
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

static void refuse(Search *search, size_t photo, const char *reason) {
    if (!search->claims[photo].refused)
        remote_refuse(search->remote, search->photos->list[photo].path, reason);
    search->claims[photo].refused = true;
}

// A path from another machine, such as C:\HR\photos\alice.jpg, loses folders until it fits.
static Match find_file(Search *search, const char *name, size_t *photo) {
    char path[SHEET_MAX_CELL + 1];
    snprintf(path, sizeof path, "%s", name);
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    Match match = MATCH_NONE;
    for (char *rest = path; rest && !match; strsep(&rest, "/"))
        if (!(match = lookup_find(&search->files, rest, photo)))
            match = lookup_find(&search->stems, rest, photo);
    return match;
}

static void claim_file(Search *search, const Listed *person, const char *name) {
    size_t photo;
    const Match match = find_file(search, name, &photo);
    char text[500];
    if (match == MATCH_NONE || match == MATCH_SEVERAL) {
        snprintf(text, sizeof text, "Line %zu: %.300s", person->line, name);
        remote_refuse(search->remote, text,
                      match ? "Several photos in the folder have that name. Give the exact one."
                            : "The folder has no such photo.");
        return;
    }
    Claim *claim = &search->claims[photo];
    if (claim->owner && claim->owner != person) {
        snprintf(text, sizeof text,
                 "Lines %zu and %zu both name it, so it is enrolled for neither.",
                 claim->owner->line, person->line);
        refuse(search, photo, text);
    }
    claim->owner = person;
}

static void claim_named_files(Search *search, const Listed *person) {
    for (const cJSON *cell = person->photos->child; cell; cell = cell->next) {
        const char *rest = cell->valuestring;
        size_t photo;
        // As in "Smith, Ann.jpg", the comma may be part of the name.
        if (!strpbrk(rest, "/\\") && find_file(search, rest, &photo))
            claim_file(search, person, rest);
        else
            for (char name[SHEET_MAX_CELL + 1]; cell_next(&rest, name);)
                claim_file(search, person, name);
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
        if (claim->refused || (claim->owner && claim->owner->passed_over))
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
                 FacedBuffer *owned) {
    size_t prefix = strlen(folder);
    while (prefix && folder[prefix - 1] == '/')
        prefix--;
    Search search = {.remote = remote,
                     .roster = roster,
                     .photos = photos,
                     .prefix = prefix,
                     .claims = faced_allocate((photos->count + 1) * sizeof(Claim), &remote->error)};
    bool ok = search.claims && index_names(&search);
    for (size_t i = 0; ok && i < roster->count; i++)
        if (!roster->people[i].passed_over)
            claim_named_files(&search, &roster->people[i]);
    for (size_t i = 0; ok && i < photos->count; i++)
        if (!search.claims[i].owner)
            claim_by_name(&search, i);
    ok = ok && collect(&search, folder, owned);
    lookup_free(&search.files);
    lookup_free(&search.stems);
    lookup_free(&search.display_names);
    free(search.claims);
    return ok;
}
