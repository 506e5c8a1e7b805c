// |a - b|^2 = |a|^2 + |b|^2 - 2 a . b, so one matrix product gives all the distances. Features are
// first moved next to the origin, where that subtraction loses little.
#include "core/decide/survey.h"

#include "core/search/index.h"

#include <assert.h>
#include <cblas.h>
#include <math.h>
#include <stdlib.h>

// Below this share of the squared lengths, the subtraction has lost too many digits.
static const float IMPRECISE = 1e-5F;

// Owns its arrays.
typedef struct {
    float *features, *squares;
    uint16_t *people;
    size_t dimensions;
} Side;

static uint16_t enter_person(FacedSurvey *survey, int64_t person) {
    for (size_t i = survey->people_count; i-- > 0;)
        if (survey->people[i] == person)
            return (uint16_t)i;
    assert(survey->people_count < FACED_SURVEY_PEOPLE);
    survey->people[survey->people_count] = person;
    return (uint16_t)survey->people_count++;
}

FACED_VECTORISED static bool prepare(FacedSurvey *survey, const FacedFaces *faces,
                                     const float *origin, Side *side) {
    size_t count = faces->count, dimensions = faces->dimensions;
    *side = (Side){malloc(count * dimensions * sizeof(float)), malloc(count * sizeof(float)),
                   malloc(count * sizeof(uint16_t)), dimensions};
    if (!side->features || !side->squares || !side->people)
        return false;
    for (size_t i = 0; i < count; i++) {
        float *row = side->features + i * dimensions;
        for (size_t j = 0; j < dimensions; j++)
            row[j] = faces->features[i * dimensions + j] - origin[j];
        side->squares[i] = cblas_sdot((int)dimensions, row, 1, row, 1);
        side->people[i] = enter_person(survey, faces->people[i]);
    }
    return true;
}

static void release(Side *side) {
    free(side->features);
    free(side->squares);
    free(side->people);
}

static void record_row(FacedSurvey *survey, const Side *probes, size_t row, const Side *gallery,
                       const float *products, size_t count, float scale) {
    size_t width = probes->dimensions;
    FacedComparison *next = survey->comparisons + survey->count;
    for (size_t j = 0; j < count; j++) {
        if (probes->people[row] == gallery->people[j])
            continue;
        float squares = probes->squares[row] + gallery->squares[j];
        float squared = squares - 2 * products[j];
        if (squared <= IMPRECISE * squares) {
            float exact = faced_distance(probes->features + row * width,
                                         gallery->features + j * width, width);
            squared = exact * exact;
        }
        *next = (FacedComparison){squared * scale * scale, probes->people[row], gallery->people[j],
                                  (uint32_t)survey->probes};
        if (isnormal(next->squared))
            next++;
        else
            survey->coincident++;
    }
    survey->count = (size_t)(next - survey->comparisons);
    survey->probes++;
}

static bool compare(FacedSurvey *survey, const Side *probes, int rows, const Side *gallery,
                    int columns, float scale) {
    int dimensions = (int)probes->dimensions;
    size_t pairs = (size_t)rows * columns, kept = probes == gallery ? pairs / 2 + 1 : pairs;
    FacedComparison *grown = realloc(survey->comparisons, (survey->count + kept) * sizeof *grown);
    survey->comparisons = grown ? grown : survey->comparisons;
    float *products = grown ? malloc(pairs * sizeof *products) : NULL;
    if (!products)
        return false;
    if (probes == gallery)
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, rows, dimensions, 1, probes->features,
                    dimensions, 0, products, columns);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, columns, dimensions, 1,
                    probes->features, dimensions, gallery->features, dimensions, 0, products,
                    columns);
    for (int i = 0; i < rows; i++)
        record_row(survey, probes, i, gallery, products + (size_t)i * columns,
                   probes == gallery ? i : columns, scale);
    free(products);
    return true;
}

bool faced_survey_add(FacedSurvey *survey, const FacedFaces *probes, const FacedFaces *gallery,
                      double scale, FacedError *error) {
    if (!probes->count || !gallery->count)
        return true;
    Side rows = {0}, columns = {0};
    bool ok = prepare(survey, probes, probes->features, &rows) &&
              (probes == gallery || prepare(survey, gallery, probes->features, &columns)) &&
              compare(survey, &rows, (int)probes->count, probes == gallery ? &rows : &columns,
                      (int)gallery->count, (float)scale);
    release(&rows);
    release(&columns);
    return ok || faced_out_of_memory(error);
}

void faced_survey_free(FacedSurvey *survey) {
    free(survey->comparisons);
    *survey = (FacedSurvey){0};
}
