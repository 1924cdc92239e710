/* Slides: PDF pages with a heading, the diagram of one scope, and a figure below it. An exported pass has one slide
 * per step. */
#pragma once

#include "ui/render/diagram-paint.h"

#define TW_SLIDE_SIZE ((TwPoint) { 1280, 720 })

typedef struct
{
  const char *title, *text;
  int number, count;
  const TwDiagram *diagram;
  TwDiagramHighlights highlights;
  TwRect visible_rect; /* the region of the diagram to show; a zero width shows all of it */
  bool has_figure;
} TwSlide;

/* Returns the area that is left for the figure. */
TwRect tw_paint_slide (const TwPainter *painter, const TwSlide *slide);

/* Whether one press of Step executes both run steps, in the diagram's scope. */
bool tw_steps_are_grouped (const TwDiagram *diagram, const TwSnapshot *snapshot, int position, int other_position);

/* Returns the run positions (int) at which Step pauses in the diagram's scope. Fails if there are none, or more than
 * the page limit. */
[[nodiscard]] GArray *tw_pass_list_page_positions (const TwDiagram *diagram, const TwSnapshot *snapshot,
                                                   GError **error);
/* Applies each of snapshots to diagram, and writes one page for each. */
[[nodiscard]] bool tw_export_pass (const char *path, TwDiagram *diagram, const GPtrArray *snapshots, GError **error);
