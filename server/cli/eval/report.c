#include "server/cli/eval/report.h"

#include <limits.h>
#include <math.h>
#include <nettle/base64.h>
#include <string.h>

enum { MOST_MISSED = 10 };
// The size of a plot, and the margins around it.
enum { LEFT = 56, TOP = 12, WIDTH = 420, HEIGHT = 300, RIGHT = 24, BOTTOM = 46 };

static const char head[] =
    "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width'>\n"
    "<meta http-equiv=Content-Security-Policy\n"
    "  content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<title>faced evaluation</title>\n<style>\n"
    "body{font:15px/1.5 system-ui,sans-serif;color:#1c2128;max-width:66em;margin:2em "
    "auto;padding:0 1em}\n"
    "h1{font-size:1.6em;overflow-wrap:anywhere} h2{font-size:1.15em;margin-top:1.6em}\n"
    "figure{margin:0} figcaption,.note{color:#57606a;font-size:.9em}\n"
    ".plots{display:flex;flex-wrap:wrap;gap:0 2em} .plots figure{flex:1 1 24em;max-width:36em}\n"
    "svg text{font-size:12px;fill:#57606a} .grid{stroke:#e1e4e8}\n"
    ".series path{fill:none;stroke:currentColor;stroke-width:1.8} "
    "circle{stroke:currentColor;stroke-width:1.8;stroke-dasharray:none}\n"
    ".legend{display:flex;flex-wrap:wrap;gap:.2em 1.4em;list-style:none;padding:0}\n"
    ".scroll{overflow-x:auto} table{border-collapse:collapse;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.2em .8em;border-bottom:1px solid #e1e4e8;text-align:right}\n"
    "td:not(.note){white-space:nowrap}\n"
    "th:first-child,td:first-child,td.note{text-align:left} "
    ".best{background:#e6f4ea;font-weight:600}\n"
    "img{width:72px;height:88px;image-rendering:pixelated;margin-bottom:.6em}\n"
    ".bases{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(31em,100%),1fr))}\n"
    "</style>\n";

// Writes `markup` as it is, and then `text` escaped.
static void write_text(const char *markup, const char *text, FILE *out) {
    fputs(markup, out);
    for (; *text; text++)
        fprintf(out, strchr("<>&\"'", *text) ? "&#%d;" : "%c", *text);
}

// Inline SVG, with a logarithmic x axis and percentages up the side.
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

// Okabe and Ito's colours, which colour-blind readers can tell apart. Further series are dashed.
static void open_series(size_t series, FILE *out) {
    static const char *const colours[] = {"#000",    "#0072b2", "#d55e00", "#009e73",
                                          "#cc79a7", "#e69f00", "#56b4e9"};
    static const char *const dashes[] = {"none", "6 3", "2 3"};
    fprintf(out, "<g class=series fill=%s color='%s' stroke-dasharray='%s'>",
            series < FACED_COUNT(colours) ? "currentColor" : "white",
            colours[series % FACED_COUNT(colours)],
            dashes[series / FACED_COUNT(colours) % FACED_COUNT(dashes)]);
}

static void draw_point(const Plot *plot, const Plan *plan, size_t row, double x, double y) {
    Cells cells = results_cells(plan, row);
    fprintf(plot->out, "<circle cx=%.1f cy=%.1f r=3.5>", x_of(plot, x), y_of(plot, y));
    write_text("<title>", cells.text[0], plot->out);
    fprintf(plot->out, ", %s: %.1f%%</title></circle>", cells.text[1], 100 * y);
}

static double features_of(const FacedResult *result) {
    return (double)faced_shape_size(result->output);
}

// Joins a row to the next larger one of its series.
static void draw_accuracy(const Plot *plot, const Plan *plan, size_t row) {
    const FacedResult *result = &plan->results[row], *next = NULL;
    for (const FacedResult *other = plan->results; other < plan->results + plan->rows; other++)
        if (!other->failed && plan->series[other - plan->results] == plan->series[row] &&
            features_of(other) > features_of(result) &&
            (!next || features_of(other) < features_of(next)))
            next = other;
    if (next)
        fprintf(plot->out, "<path d='M%.1f %.1fL%.1f %.1f'/>", x_of(plot, features_of(result)),
                y_of(plot, result->accuracy), x_of(plot, features_of(next)),
                y_of(plot, next->accuracy));
    draw_point(plot, plan, row, features_of(result), result->accuracy);
}

// Draws only the best row of a series, from the lowest rate that so many strangers can measure.
static void draw_trade_off(const Plot *plot, const Plan *plan, size_t row) {
    const FacedResult *result = &plan->results[row];
    if (results_best_row(plan, plan->series[row]) != row)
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
    draw_point(plot, plan, row, 100 * result->strangers_named, result->known_named);
}

static void draw_rows(const Plot *plot, const Plan *plan, const char *caption,
                      void (*draw)(const Plot *, const Plan *, size_t)) {
    for (size_t row = plan->rows; row-- > 0;) {
        if (plan->results[row].failed)
            continue;
        open_series(plan->series[row], plot->out);
        draw(plot, plan, row);
        fputs("</g>\n", plot->out);
    }
    fprintf(plot->out, "</svg><figcaption>%s</figcaption></figure>\n", caption);
}

// Lowers the axis to a round figure that shows `y`.
static void reach_down(Plot *plot, double y) {
    plot->y_low = fmin(plot->y_low, y >= 0.75 ? floor(y * 20) / 20 : floor(y * 4) / 4);
}

static void write_plots(const Plan *plan, bool has_strangers, FILE *out) {
    Plot accuracy = {"Features", "Rank 1", 1, 10, 0.95, out};
    Plot trade_off = {"Strangers named (%)", "Known faces named", 0.1, 100, 0.95, out};
    for (size_t row = 0; row < plan->rows; row++) {
        const FacedResult *result = &plan->results[row];
        if (result->failed)
            continue;
        accuracy.x_high = fmax(accuracy.x_high, pow(10, ceil(log10(features_of(result)))));
        reach_down(&accuracy, result->accuracy);
        if (result->strangers && results_best_row(plan, plan->series[row]) == row)
            reach_down(&trade_off, fmin(result->known_named, result->trade_off[0]));
    }
    fputs("<div class=plots>", out);
    open_plot(&accuracy, "Accuracy against dimension");
    draw_rows(&accuracy, plan, "Fewer features make a gallery smaller and faster to search.",
              draw_accuracy);
    if (has_strangers) {
        open_plot(&trade_off, "Error trade-off");
        draw_rows(&trade_off, plan,
                  "Each method at its most accurate dims. The line is what any threshold could do. "
                  "The dot is the threshold that the server chose, at the left edge if it named no "
                  "stranger.",
                  draw_trade_off);
    }
    fputs("</div><ul class=legend>", out);
    for (size_t series = 0; series < plan->series_count; series++) {
        fputs("<li><svg width=30 height=10>", out);
        open_series(series, out);
        write_text("<path d='M0 5h30'/><circle cx=15 cy=5 r=3.5 /></g></svg> ",
                   plan->labels[series], out);
    }
    fputs("</ul>\n", out);
}

static void write_results(const Plan *plan, size_t best, FILE *out) {
    fputs("<h2>Results</h2><div class=scroll><table>\n<tr>", out);
    for (int i = 0; i < results_headings.count; i++)
        write_text("<th>", results_headings.text[i], out);
    for (size_t row = 0; row < plan->rows; row++) {
        const FacedResult *result = &plan->results[row];
        Cells cells = results_cells(plan, row);
        fputs(row == best ? "\n<tr class=best>" : "\n<tr>", out);
        for (int i = 0; i < cells.count; i++)
            write_text("<td>", cells.text[i], out);
        if (result->failed)
            write_text("<td class=note colspan=6>", result->error.message, out);
    }
    fputs("\n</table></div><p class=note>Rank 1: the nearest person is the right one. SD: its "
          "standard deviation between splits. Known named: right, and within the threshold. Times "
          "are processor time for one training run, and for projecting and searching one "
          "probe.</p>\n",
          out);
}

// The face that was missed most, of those that come after `previous` in that order.
static const FacedMisses *next_missed(const FacedMisses *all, size_t count,
                                      const FacedMisses *previous) {
    const FacedMisses *next = NULL;
    for (const FacedMisses *face = all; face < all + count; face++) {
        bool later = !previous || face->missed < previous->missed ||
                     (face->missed == previous->missed && face > previous);
        if (later && face->missed > (next ? next->missed : 0))
            next = face;
    }
    return next;
}

static void write_misses(const Dataset *faces, const FacedMisses *all, FILE *out) {
    const FacedMisses *face = next_missed(all, faces->stack.count, NULL);
    if (!face)
        return;
    fputs("<h2>Faces that the best row missed most</h2><p class=note>Check these for a wrong label "
          "or a poor image.</p><div class=scroll><table>\n<tr><th>File<th>Missed<th>Last taken for",
          out);
    for (int listed = 0; face && listed < MOST_MISSED; listed++) {
        write_text("\n<tr><td>", faces->files[face - all], out);
        fprintf(out, "<td>%u of %u", face->missed, face->probed);
        size_t other = 0; // a face of the person, whose name is that of its folder
        while (faces->stack.labels[other] != face->taken_for)
            other++;
        char name[NAME_MAX + 1];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(faces->files[other], "/"),
                 faces->files[other]);
        write_text("<td>", name, out);
        face = next_missed(all, faces->stack.count, face);
    }
    fputs("\n</table></div>\n", out);
}

static void write_picture(const FacedBuffer *png, FILE *out) {
    enum { CHUNK = 3 * 256 };
    char text[BASE64_ENCODE_RAW_LENGTH(CHUNK)];
    fputs("<img alt='A basis pattern' src='data:image/png;base64,", out);
    for (size_t start = 0; start < png->size; start += CHUNK) {
        size_t size = FACED_MIN(CHUNK, png->size - start);
        base64_encode_raw(text, size, png->data + start);
        fwrite(text, 1, BASE64_ENCODE_RAW_LENGTH(size), out);
    }
    fputs("'>\n", out);
}

static void write_bases(const Plan *plan, FILE *out) {
    bool any = false;
    for (size_t row = 0; row < plan->rows; row++) {
        const FacedBuffer *bases = plan->results[row].bases;
        if (!bases->size || results_best_row(plan, plan->series[row]) != row)
            continue;
        if (!any)
            fputs("<h2>Bases</h2><p class=note>The patterns that the first features respond to, in "
                  "the descriptor's matrix. Grey is zero.</p><div class=bases>\n",
                  out);
        any = true;
        write_text("<figure><figcaption>", plan->labels[plan->series[row]], out);
        fputs("</figcaption>", out);
        for (size_t i = 0; i < FACED_BASES && bases[i].size; i++)
            write_picture(&bases[i], out);
        fputs("</figure>\n", out);
    }
    fputs(any ? "</div>\n" : "", out);
}

void report_write(const Evaluation *evaluation, FILE *out) {
    const Plan *plan = &evaluation->plan;
    size_t best = results_best_row(plan, ANY_SERIES);
    fputs(head, out);
    write_text("<h1>Evaluation of ", evaluation->folder, out);
    fputs("</h1>\n<p>", out);
    results_write_summary(evaluation, out);
    fputs("</p>\n", out);
    write_plots(plan, evaluation->protocol.strangers > 0, out);
    write_results(plan, best, out);
    if (best < plan->rows)
        write_misses(&evaluation->dataset, plan->results[best].misses, out);
    write_bases(plan, out);
}
