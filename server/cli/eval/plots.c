// The report's two plots, as inline SVG with a logarithmic x axis and percentages up the side.
#include "server/cli/eval/eval.h"

#include <math.h>
#include <string.h>

enum { LEFT = 56, TOP = 12, WIDTH = 420, HEIGHT = 300, RIGHT = 24, BOTTOM = 46 };

typedef struct {
    const char *x_title, *y_title;
    double x_low, x_high; // powers of ten
    double y_low;         // the top is 100%
    FILE *out;
} Plot;

static double x_of(const Plot *plot, double x) {
    return LEFT + WIDTH * log(fmax(x, plot->x_low) / plot->x_low) / log(plot->x_high / plot->x_low);
}

static double y_of(const Plot *plot, double y) {
    return TOP + HEIGHT * (1 - y) / (1 - plot->y_low);
}

static void open_plot(const Plot *plot, const char *title) {
    FILE *out = plot->out;
    fprintf(out, "<figure><h2>%s</h2><svg viewBox='0 0 %d %d' role=img aria-label='%s'>\n", title,
            LEFT + WIDTH + RIGHT, TOP + HEIGHT + BOTTOM, title);
    for (int step = 0; step <= 5; step++) {
        double y = plot->y_low + (1 - plot->y_low) * step / 5;
        fprintf(
            out,
            "<path class=grid d='M%d %.1fh%d'/><text x=%d y=%.1f text-anchor=end>%.0f%%</text>\n",
            LEFT, y_of(plot, y), WIDTH, LEFT - 6, y_of(plot, y) + 4, 100 * y);
    }
    for (long power = lround(log10(plot->x_low)); power <= lround(log10(plot->x_high)); power++) {
        double x = pow(10, (double)power);
        fprintf(
            out,
            "<path class=grid d='M%.1f %dv%d'/><text x=%.1f y=%d text-anchor=middle>%g</text>\n",
            x_of(plot, x), TOP, HEIGHT, x_of(plot, x), TOP + HEIGHT + 18, x);
    }
    fprintf(out,
            "<text x=%d y=%d text-anchor=middle>%s</text>"
            "<text transform='translate(12 %d) rotate(-90)' text-anchor=middle>%s</text>\n",
            LEFT + WIDTH / 2, TOP + HEIGHT + 40, plot->x_title, TOP + HEIGHT / 2, plot->y_title);
}

// The number of a row's series: that of its label, in order of first appearance.
static size_t series_of(const Eval *eval, size_t row, size_t *first) {
    size_t series = 0;
    for (*first = 0; strcmp(eval->labels[*first], eval->labels[row]) != 0; ++*first) {
        size_t earlier = 0;
        while (strcmp(eval->labels[earlier], eval->labels[*first]) != 0)
            earlier++;
        series += earlier == *first;
    }
    return series;
}

// Okabe and Ito's colours, which survive colour blindness, then again dashed and hollow.
static void open_series(size_t series, FILE *out) {
    static const char *const colours[] = {"#000",    "#0072b2", "#d55e00", "#009e73",
                                          "#cc79a7", "#e69f00", "#56b4e9"};
    static const char *const dashes[] = {"none", "6 3", "2 3"};
    fprintf(out, "<g class=series fill=%s color='%s' stroke-dasharray='%s'>",
            series < FACED_COUNT(colours) ? "currentColor" : "white",
            colours[series % FACED_COUNT(colours)],
            dashes[series / FACED_COUNT(colours) % FACED_COUNT(dashes)]);
}

static void draw_point(const Plot *plot, const Eval *eval, size_t row, double x, double y) {
    char cell[EVAL_CELL_SIZE];
    fprintf(plot->out, "<circle cx=%.1f cy=%.1f r=3.5><title>", x_of(plot, x), y_of(plot, y));
    eval_write_html_text(eval_cell(eval, row, EVAL_METHOD, cell), plot->out);
    fprintf(plot->out, ", %s: %.1f%%</title></circle>", eval_cell(eval, row, EVAL_FEATURES, cell),
            100 * y);
}

static double features_of(const FacedResult *result) {
    return (double)faced_shape_size(result->output);
}

// Joins a row to the next larger of its label.
static void draw_accuracy(const Plot *plot, const Eval *eval, size_t row) {
    const FacedResult *result = &eval->results[row], *next = NULL;
    for (const FacedResult *other = eval->results; other < eval->results + eval->rows; other++)
        if (!other->failed && !strcmp(eval->labels[other - eval->results], eval->labels[row]) &&
            features_of(other) > features_of(result) &&
            (!next || features_of(other) < features_of(next)))
            next = other;
    if (next)
        fprintf(plot->out, "<path d='M%.1f %.1fL%.1f %.1f'/>", x_of(plot, features_of(result)),
                y_of(plot, result->accuracy), x_of(plot, features_of(next)),
                y_of(plot, next->accuracy));
    draw_point(plot, eval, row, features_of(result), result->accuracy);
}

// Only the best row of each label is drawn, from the lowest rate that its strangers can show.
static void draw_trade_off(const Plot *plot, const Eval *eval, size_t row) {
    const FacedResult *result = &eval->results[row];
    if (eval_best_row(eval, eval->labels[row]) != row)
        return;
    char move = 'M';
    fputs("<path d='", plot->out);
    for (size_t i = 0; i < FACED_TRADE_OFF_POINTS; i++) {
        if (i + 1 < FACED_TRADE_OFF_POINTS && faced_trade_off_rate(i + 1) * result->strangers < 1)
            continue;
        fprintf(plot->out, "%c%.1f %.1f", move, x_of(plot, 100 * faced_trade_off_rate(i)),
                y_of(plot, result->trade_off[i]));
        move = 'L';
    }
    fputs("'/>", plot->out);
    draw_point(plot, eval, row, 100 * result->strangers_named, result->known_named);
}

static void draw_rows(const Plot *plot, const Eval *eval, const char *caption,
                      void (*draw)(const Plot *, const Eval *, size_t)) {
    for (size_t row = eval->rows, first; row-- > 0;) {
        if (eval->results[row].failed)
            continue;
        open_series(series_of(eval, row, &first), plot->out);
        draw(plot, eval, row);
        fputs("</g>\n", plot->out);
    }
    fprintf(plot->out, "</svg><figcaption>%s</figcaption></figure>\n", caption);
}

static void write_legend(const Eval *eval, FILE *out) {
    fputs("<ul class=legend>", out);
    for (size_t row = 0, first; row < eval->rows; row++) {
        size_t series = series_of(eval, row, &first);
        if (first != row)
            continue;
        fputs("<li><svg width=30 height=10>", out);
        open_series(series, out);
        fputs("<path d='M0 5h30'/><circle cx=15 cy=5 r=3.5 /></g></svg> ", out);
        eval_write_html_text(eval->labels[row], out);
    }
    fputs("</ul>\n", out);
}

// Lowers the axis to a round figure that shows `y`.
static void reach_down(Plot *plot, double y) {
    plot->y_low = fmin(plot->y_low, y >= 0.75 ? floor(y * 20) / 20 : floor(y * 4) / 4);
}

void eval_write_plots(const Eval *eval, FILE *out) {
    Plot accuracy = {"Features", "Rank 1", 1, 10, 0.95, out};
    Plot trade_off = {"Strangers named (%)", "Known faces named", 0.1, 100, 0.95, out};
    for (size_t row = 0; row < eval->rows; row++) {
        const FacedResult *result = &eval->results[row];
        if (result->failed)
            continue;
        accuracy.x_high = fmax(accuracy.x_high, pow(10, ceil(log10(features_of(result)))));
        reach_down(&accuracy, result->accuracy);
        if (result->strangers && eval_best_row(eval, eval->labels[row]) == row)
            reach_down(&trade_off, fmin(result->known_named, result->trade_off[0]));
    }
    fputs("<div class=plots>", out);
    open_plot(&accuracy, "Accuracy against dimension");
    draw_rows(&accuracy, eval, "Fewer features make a gallery smaller and faster to search.",
              draw_accuracy);
    if (eval->protocol.strangers > 0) {
        open_plot(&trade_off, "Error trade-off");
        draw_rows(&trade_off, eval,
                  "Each method at its most accurate dims. The line is what any threshold could do. "
                  "The dot is the threshold that the server chose, at the left edge if it named no "
                  "stranger.",
                  draw_trade_off);
    }
    fputs("</div>", out);
    write_legend(eval, out);
}
