// `faced cluster` groups unlabelled photos by person, without a daemon. album.c finds the faces and
// has core/cluster group them, listing.c prints the groups, and folders.c writes them out.
#include "server/base/text.h"
#include "server/cli/cluster/folders.h"
#include "server/cli/cluster/listing.h"
#include "server/cli/commands.h"
#include "server/cli/common/remote.h"
#include "server/cli/common/terminal.h"
#include "server/config/resources.h"

#include <limits.h>
#include <stdlib.h>

static const char REMEDY[] =
    "Get the models with `make models` or `faced-models`, and name their folder in --models.";

typedef struct {
    const char *json, *output, *models, *network;
    int min_faces; // 0 if not given
    double false_match_rate;
} Options;

static bool list_photos(char **paths, Photos *photos, FacedError *error) {
    for (char **path = paths; *path; path++)
        if (!photos_add(photos, *path, error))
            return false;
    return photos->count ||
           faced_fail(error, FACED_INVALID, "no_images", "There are no images in %.300s.", *paths);
}

static bool report(const Album *album, const Options *options, FacedPool *pool, FacedError *error) {
    const size_t least = options->min_faces;
    return (options->json ? listing_json(album, error)
                          : listing_summary(album, least ? least : 2, error)) &&
           (!options->output || folders_write(album, options->output, least, pool,
                                              options->json ? stderr : stdout, error)) &&
           terminal_flush(error);
}

static int run(char **paths, const Options *options) {
    FacedError error;
    Album album = {0};
    FacedRecipe recipe = faced_default_recipe(FACED_INPUT_PHOTO);
    FacedNetworks *networks = NULL;
    FacedRecognizer *recognizer = NULL;
    FacedPool *pool = NULL;
    // Each thread takes whole photos, so the networks get no pool.
    const bool ok = list_photos(paths, &album.photos, &error) &&
                    (networks = faced_networks_new(options->models, REMEDY, NULL, &error)) &&
                    faced_recipe_load_networks(&recipe, networks, options->network, &error) &&
                    (album.recognizer = recognizer = faced_recognizer_untrained(&recipe, &error)) &&
                    (!options->output || folders_prepare(options->output, &error)) &&
                    (pool = faced_pool_new(cores_available(), &error)) &&
                    album_describe(&album, pool, &error) &&
                    album_group(&album, options->false_match_rate, pool, &error) &&
                    report(&album, options, pool, &error);
    int status = album.unreadable ? EXIT_SOME_REFUSED : EXIT_SUCCESS;
    if (!ok) {
        terminal_line(stderr, "faced cluster: %s", error.message);
        status = error.kind == FACED_INVALID ? EXIT_USAGE : EXIT_FAILURE;
    }
    album_free(&album);
    faced_pool_free(pool);
    faced_recognizer_free(recognizer);
    faced_networks_free(networks);
    return status;
}

int command_cluster(int argc, char **argv) {
    const char *models = getenv("FACED_MODELS"), *min_faces = NULL, *rate = NULL;
    Options options = {.models = models ? models : "models",
                       .false_match_rate = faced_default_false_match_rate(FACED_INPUT_PHOTO)};
    const Flag flags[] = {
        {"json", NULL, "print the file, box and group of every face", &options.json},
        {"output", "DIR", "write a folder for each group into this new or empty one",
         &options.output},
        {"min-faces", "N", "of a group that is listed (2) or written (1)", &min_faces},
        {"false-match-rate", "RATE", "lower it if different people share a group (0.001)", &rate},
        {"models", "DIR", "the model files (FACED_MODELS, or models)", &options.models},
        {"network", "NAME", "the recognition network", &options.network},
    };
    CommandLine line = {.usage = "cluster FOLDER...",
                        .description =
                            "Groups the faces in unlabelled photos by person, without a server.\n"
                            "With --output, it writes folders that `faced enroll` takes.",
                        .flags = flags,
                        .flag_count = FACED_COUNT(flags),
                        .min_arguments = 1,
                        .max_arguments = INT_MAX};
    int status;
    if (!flags_parse(&line, argc, argv, &status))
        return status;
    if (!flags_integer(&line, "min-faces", min_faces, 1, INT_MAX, &options.min_faces))
        return EXIT_USAGE;
    if (rate && !(text_to_number(rate, &options.false_match_rate) &&
                  options.false_match_rate >= FACED_MIN_FALSE_MATCH_RATE &&
                  options.false_match_rate <= FACED_MAX_FALSE_MATCH_RATE))
        return flags_complain(&line, "--false-match-rate must be a number from %g to %g.",
                              FACED_MIN_FALSE_MATCH_RATE, FACED_MAX_FALSE_MATCH_RATE);
    return run(line.arguments, &options);
}
