#include "server/api/compreface/results.h"

#include <math.h>

// Of an average face seen from the front, in distances between the eyes: how far the nose tip lies
// below the eyes as a share of the way to the mouth, and how far it stands out.
static const double NOSE_DROP = 0.5, NOSE_DEPTH = 0.6;

static double five_decimals(double value) {
    return round(value * 1e5) / 1e5;
}

static double degrees(double radians) {
    return radians * 180 / M_PI;
}

// A rough estimate, from where the nose tip lies between the eyes and the mouth.
static void write_pose(Json *json, const FacedPoint *points) {
    FacedPoint left = points[0], right = points[1], nose = points[2];
    double roll = atan2f(right.y - left.y, right.x - left.x);
    double depth = NOSE_DEPTH * hypotf(right.x - left.x, right.y - left.y);
    double x = nose.x -
               ((1 - NOSE_DROP) * (left.x + right.x) + NOSE_DROP * (points[3].x + points[4].x)) / 2;
    double y = nose.y -
               ((1 - NOSE_DROP) * (left.y + right.y) + NOSE_DROP * (points[3].y + points[4].y)) / 2;
    json_object(json, "pose");
    json_number(json, "pitch", degrees(atan2(x * sin(roll) - y * cos(roll), depth)));
    json_number(json, "roll", degrees(roll));
    json_number(json, "yaw", degrees(atan2(x * cos(roll) + y * sin(roll), depth)));
    json_end(json);
}

static void write_landmarks(Json *json, const FacedPoint *points) {
    json_array(json, "landmarks");
    for (int i = 0; i < FACED_LANDMARKS; i++) {
        json_array(json, NULL);
        json_integer(json, NULL, lroundf(points[i].x));
        json_integer(json, NULL, lroundf(points[i].y));
        json_end(json);
    }
    json_end(json);
}

void compreface_write_embedding(Json *json, const Probe *probe, size_t face) {
    const float *matrix = probe->detected.faces[face].matrix;
    size_t size = matrix ? faced_shape_size(faced_recipe_shape(&probe->gallery->recipe)) : 0;
    json_array(json, "embedding");
    for (size_t i = 0; i < size; i++)
        json_number(json, NULL, matrix[i]);
    json_end(json);
}

void compreface_write_face(Json *json, const Probe *probe, size_t face, const Options *options) {
    const FacedDetectedFace *one = &probe->detected.faces[face];
    FacedBox box = one->box;
    json_object(json, "box");
    json_number(json, "probability", five_decimals(compreface_probability(one->confidence)));
    json_integer(json, "x_max", box.x + box.width);
    json_integer(json, "y_max", box.y + box.height);
    json_integer(json, "x_min", box.x);
    json_integer(json, "y_min", box.y);
    json_end(json);
    if (options->landmarks)
        write_landmarks(json, one->landmarks);
    if (options->pose)
        write_pose(json, one->landmarks);
    if (options->embedding)
        compreface_write_embedding(json, probe, face);
}

void compreface_write_similarity(Json *json, double score) {
    json_number(json, "similarity", five_decimals(score));
}

bool compreface_write_subjects(Request *request, const char *key, FacedQuery query, int count) {
    Recognition found;
    if (!recognise(&request->call, request->gallery, query, count, &found))
        return false;
    // Viseron takes the first subject without looking whether there is one.
    if (found.compared && !found.count)
        found.candidates[found.count++] = (Candidate){.identity = "unknown"};
    Json *json = &request->json;
    json_array(json, key);
    for (size_t i = 0; i < found.count; i++) {
        json_object(json, NULL);
        json_text(json, "subject", found.candidates[i].identity);
        compreface_write_similarity(json, found.candidates[i].score);
        json_end(json);
    }
    json_end(json);
    return true;
}
