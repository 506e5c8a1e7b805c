#include "core/visit/scene.h"
#include "core/visit/tracker.h"
#include "tests/unit/support/stacks.h"
#include "tests/unit/support/two_kinds.h"

#include <math.h>
#include <string.h>

enum { SIZE = TWO_KINDS_DIMENSIONS, PEOPLE = 20, STRANGER = 1000000 };

static FacedError error;
static FacedRandom chance = {1};
static FacedStatistics *statistics;
static FacedIndex *gallery;
static FacedRule rule;
static FacedSearch search;

static int set_up(void **state) {
    (void)state;
    FacedBuffer file = two_kinds_file();
    statistics = faced_statistics_read(faced_buffer_bytes(&file), &error);
    faced_buffer_free(&file);
    gallery = faced_index_new(SIZE, NULL, &error);
    bool ok = statistics && gallery;
    for (uint8_t person = 1; ok && person <= PEOPLE; person++) {
        float features[SIZE];
        two_kinds_face(KIND_SPREAD, person, &chance, features);
        ok = faced_index_add(gallery, (FacedFaceId){{person}}, person, features, &error);
    }
    if (ok)
        rule = faced_statistical_rule(statistics, SIZE, PEOPLE, 0.001);
    search = (FacedSearch){&rule, gallery, 0};
    return !ok;
}

static int tear_down(void **state) {
    (void)state;
    faced_index_free(gallery);
    faced_statistics_free(statistics);
    return 0;
}

static double along(const float *features, size_t axis) {
    double squares = 0;
    for (size_t i = 0; i < SIZE; i++)
        squares += features[i] * features[i];
    return features[axis] * sqrt(SIZE / squares);
}

// The gallery's margins would hide a fault here, so each axis stands for an enrolled person, whom a
// stranger matches with exactly the chance that a look is given.
static void all_the_looks_of_a_visit_keep_the_rate(void **state) {
    (void)state;
    enum { VISITS = 1500, FRAMES = 100 };
    const double rate = 0.001;
    size_t named = 0, named_by_a_frame = 0;
    for (int visit = 0; visit < VISITS; visit++) {
        float face[SIZE], features[SIZE];
        bool passed[SIZE] = {0}, frame_passed[SIZE] = {0};
        for (size_t i = 0; i < SIZE; i++)
            face[i] = (float)faced_random_normal(&chance);
        FacedEvidence evidence = {0};
        for (int frame = 0; frame < FRAMES; frame++) {
            for (size_t i = 0; i < SIZE; i++)
                features[i] = face[i] + 3 * (float)(faced_random_uniform(&chance) - 0.5);
            const double looked = evidence.probe_weight;
            assert_true(
                faced_evidence_add(&evidence, &rule, &(FacedProbe){.features = features}, &error));
            for (size_t i = 0; looked != evidence.probe_weight && i < SIZE; i++) {
                passed[i] |= erfc(along(evidence.probe, i) * M_SQRT1_2) / 2 < evidence.share * rate;
                frame_passed[i] |= erfc(along(features, i) * M_SQRT1_2) / 2 < rate;
            }
        }
        assert_true(evidence.spent < 1);
        faced_evidence_clear(&evidence);
        for (size_t i = 0; i < SIZE; i++) {
            named += passed[i];
            named_by_a_frame += frame_passed[i];
        }
    }
    const double allowed = rate * VISITS * SIZE;
    print_message("%zu were named, of %.0f allowed, and %zu by single frames.\n", named, allowed,
                  named_by_a_frame);
    assert_true(named <= allowed && named > allowed / 4 && named_by_a_frame > 2 * allowed);
}

static void count_ended(void *context, FacedVisit *visit) {
    (void)visit;
    ++*(int *)context;
}

typedef struct {
    uint64_t person;
    float x;
} Walker;

// Shows one frame, a tenth of a second after the last, and gives each walker's name and visit.
static void show(FacedTracker *tracker, const Walker *walkers, size_t count, int64_t *names,
                 FacedVisit **visits) {
    float features[2][SIZE];
    FacedSight sights[2];
    for (size_t i = 0; i < count; i++) {
        two_kinds_face(KIND_SPREAD, walkers[i].person, &chance, features[i]);
        sights[i] = (FacedSight){.place = {.centre = {walkers[i].x, 0}, .width = 80, .height = 100},
                                 .probe = {features[i], faced_quality_of(5, 0)},
                                 .liveness = NAN};
    }
    faced_tracker_advance(tracker, tracker->now + 0.1);
    assert_true(faced_tracker_update(tracker, &search, 0.5f, sights, count, &error));
    for (size_t i = 0; i < count; i++) {
        FacedIdentification found;
        assert_true(faced_sight_identify(&sights[i], &search, 1, &found, &error));
        names[i] = found.verdict == FACED_NAMED ? found.matches->nearest.person : 0;
        visits[i] = sights[i].visit;
    }
}

static void people_who_swap_places_keep_their_visits(void **state) {
    (void)state;
    for (uint64_t known = 1; known <= PEOPLE; known++) {
        int ended = 0;
        FacedTracker tracker = {.capacity = 4, .ended = count_ended, .context = &ended};
        FacedVisit *first[2], *visits[2];
        int64_t names[2];
        for (int frame = 0; frame < 20; frame++) {
            const float x = frame < 3 ? 0 : 60 * (float)faced_random_below(&chance, 2);
            const Walker walkers[] = {{known, x}, {STRANGER + known, 60 - x}};
            show(&tracker, walkers, 2, names, frame ? visits : first);
            assert_true(names[1] == 0 && (names[0] == 0 || names[0] == (int64_t)known));
            assert_true(frame == 0 || (visits[0] == first[0] && visits[1] == first[1]));
        }
        assert_int_equal(names[0], known);
        faced_tracker_end_all(&tracker);
        assert_int_equal(ended, 2);
    }
}

// The face changes by small steps into one that is nothing like it.
static void a_head_that_turns_away_keeps_its_visit_but_not_its_name(void **state) {
    (void)state;
    enum { STEPS = 20 };
    int ended = 0;
    FacedTracker tracker = {.capacity = 4, .ended = count_ended, .context = &ended};
    float front[SIZE], side[SIZE], features[SIZE];
    two_kinds_face(KIND_SPREAD, 1, &chance, front);
    two_kinds_face(KIND_SPREAD, STRANGER, &chance, side);
    for (int step = 0; step < 2 * STEPS; step++) {
        const float angle = (float)M_PI_2 * fminf((float)step / STEPS, 1);
        for (size_t i = 0; i < SIZE; i++)
            features[i] = cosf(angle) * front[i] + sinf(angle) * side[i];
        FacedSight sight = {.place = {.width = 80, .height = 100},
                            .probe = {features, faced_quality_of(5 - 3 * angle, 0)},
                            .liveness = NAN};
        FacedIdentification found;
        faced_tracker_advance(&tracker, step * 0.1);
        assert_true(faced_tracker_update(&tracker, &search, 0.5f, &sight, 1, &error));
        assert_true(faced_sight_identify(&sight, &search, 1, &found, &error));
        assert_true(step > 0 || found.verdict == FACED_NAMED);
        assert_true(step < STEPS || found.verdict == FACED_LOW_QUALITY);
        assert_int_equal(tracker.count + ended, 1);
    }
    faced_tracker_end_all(&tracker);
}

static void a_clear_face_does_not_take_over_a_fair_strangers_visit(void **state) {
    (void)state;
    int taken = 0;
    for (uint64_t known = 1; known <= PEOPLE; known++) {
        int ended = 0;
        FacedTracker tracker = {.capacity = 4, .ended = count_ended, .context = &ended};
        float features[SIZE];
        two_kinds_face(KIND_SPREAD, STRANGER + known, &chance, features);
        FacedSight sight = {.place = {.width = 80, .height = 100},
                            .probe = {features, faced_quality_of(1, 0)},
                            .liveness = NAN};
        sight.probe.quality.value = 0.6f;
        assert_true(faced_tracker_update(&tracker, &search, 0.5f, &sight, 1, &error));
        FacedVisit *visit;
        int64_t name;
        show(&tracker, &(Walker){known, 0}, 1, &name, &visit);
        taken += visit == sight.visit;
        faced_tracker_end_all(&tracker);
    }
    assert_in_range(taken, 0, 2);
}

static void a_full_tracker_ends_its_stalest_visit(void **state) {
    (void)state;
    int ended = 0;
    FacedTracker tracker = {.capacity = 3, .ended = count_ended, .context = &ended};
    FacedVisit *first, *visit;
    int64_t name;
    show(&tracker, &(Walker){1, 0}, 1, &name, &first);
    for (int i = 1; i <= 10; i++) {
        show(&tracker, &(Walker){STRANGER + i, 1000.0f * i}, 1, &name, &visit);
        show(&tracker, &(Walker){1, 0}, 1, &name, &visit);
        assert_ptr_equal(visit, first);
    }
    assert_int_equal(ended, 8);
    faced_tracker_end_all(&tracker);
}

static void one_odd_frame_turns_no_visit_live_or_dead(void **state) {
    (void)state;
    FacedLife person = {0}, print = {0};
    for (int i = 0; i < 5; i++) {
        faced_life_add(&person, 0.99f, 0.5f, true);
        faced_life_add(&print, 0.01f, 0.5f, true);
    }
    FacedLife returned = person;
    assert_true(faced_life_add(&returned, 0.4f, 0.5f, false) < 0.5f);
    assert_true(faced_life_add(&person, 0.4f, 0.5f, true) > 0.5f);
    assert_true(isnan(faced_life_add(&person, NAN, 0.5f, true)));
    for (int i = 0; i < 2; i++) {
        assert_false(faced_life_refutes(&print, 1, 0.5f));
        assert_true(faced_life_add(&print, 1, 0.5f, true) < 0.5f);
        assert_true(faced_life_add(&person, 0.01f, 0.5f, true) < 0.5f);
    }
    assert_true(faced_life_refutes(&print, 1, 0.5f) && faced_life_refutes(&person, 0.01f, 0.5f));
}

static FacedBox look_at(FacedScene *scene, FacedImage *image, FacedBox patch, int level) {
    for (int i = 0; i < 3 * image->width * image->height; i++) {
        const int x = i / 3 % image->width - patch.x, y = i / 3 / image->width - patch.y;
        const bool inside = x >= 0 && x < patch.width && y >= 0 && y < patch.height;
        image->pixels[i] = (uint8_t)(90 + inside * level + faced_random_below(&chance, 21));
    }
    const FacedFrame frame = faced_frame_of_pixels(image);
    FacedBox changed;
    assert_true(faced_scene_update(scene, &frame, image, &changed, &error));
    return changed;
}

static void a_scene_ignores_noise_but_not_the_slowest_change(void **state) {
    (void)state;
    for (int round = 0; round < 10; round++) {
        const int width = 200 + (int)faced_random_below(&chance, 50), height = 150 + round;
        const FacedBox patch = {(int)faced_random_below(&chance, width - 31),
                                (int)faced_random_below(&chance, height - 31), 32, 32};
        FacedImage image;
        FacedScene scene = {0};
        assert_true(faced_image_allocate(&image, width, height, 3, &error));
        assert_int_equal(look_at(&scene, &image, patch, 0).width, width);
        FacedBox changed = {0};
        int level = 0;
        for (; !changed.width && level < 10; level++)
            changed = look_at(&scene, &image, patch, level);
        assert_true(level > 3 && changed.width < width / 2 && changed.x <= patch.x &&
                    changed.y <= patch.y && changed.x + changed.width >= patch.x + patch.width &&
                    changed.y + changed.height >= patch.y + patch.height);
        faced_scene_forget(&scene);
        faced_image_free(&image);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_the_looks_of_a_visit_keep_the_rate),
        cmocka_unit_test(people_who_swap_places_keep_their_visits),
        cmocka_unit_test(a_head_that_turns_away_keeps_its_visit_but_not_its_name),
        cmocka_unit_test(a_clear_face_does_not_take_over_a_fair_strangers_visit),
        cmocka_unit_test(a_full_tracker_ends_its_stalest_visit),
        cmocka_unit_test(one_odd_frame_turns_no_visit_live_or_dead),
        cmocka_unit_test(a_scene_ignores_noise_but_not_the_slowest_change),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
