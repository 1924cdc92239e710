/* Views any tensor as a stack of 2-D planes, and lays out their tiles. */
#include "ui/render/tensor-grid.h"

#include <math.h>

/* A vector of up to this length is shown as one row. */
constexpr int MAX_ROW_LENGTH = 16;

constexpr int GROUP_GAP = 6;
constexpr int GAP_IN_GROUP = 1;

static TwTensorGrid
wrap_vector (int64_t length)
{
  int64_t columns = length <= MAX_ROW_LENGTH ? MAX (length, 1) : (int64_t) ceil (sqrt ((double) length));

  /* Prefers a width that divides length. */
  for (int64_t candidate = columns; candidate < columns * 3 / 2 && candidate < columns + 1000; candidate++)
    if (length % candidate == 0)
      {
        columns = candidate;
        break;
      }
  return (TwTensorGrid) { 1, (length + columns - 1) / columns, columns, 0, length, length, columns, 1 };
}

TwTensorGrid
tw_tensor_grid_from_shape (const TwShape *shape, TwTensorGridLayout layout, int64_t sample)
{
  TwShape known_shape = *shape;

  if (known_shape.rank > 0 && known_shape.dims[0] == TW_UNKNOWN)
    known_shape.dims[0] = 1;

  const int64_t size = tw_shape_size (&known_shape);
  const int64_t *const dims = known_shape.dims;
  if (size <= 0 || size == INT64_MAX)
    return (TwTensorGrid) { 0, 1, 1 };
  if (known_shape.rank == 4 && layout == TW_LAYOUT_FILTERS)
    return (TwTensorGrid) { dims[2] * dims[3], dims[0], dims[1], 0, size, 1, size / dims[0], dims[2] * dims[3] };
  if (known_shape.rank == 4)
    {
      const int64_t first = MIN (sample, dims[0] - 1) * (size / dims[0]);

      return (TwTensorGrid) { dims[3], dims[1], dims[2], first, first + size / dims[0], 1, dims[2] * dims[3], dims[3] };
    }
  if (known_shape.rank == 2 && layout == TW_LAYOUT_ROWS)
    {
      TwTensorGrid row = wrap_vector (dims[1]);

      row.first = MIN (sample, dims[0] - 1) * dims[1];
      row.end += row.first;
      return row;
    }
  if (known_shape.rank < 2 || size == dims[known_shape.rank - 1])
    return wrap_vector (size);

  const int64_t rows = dims[known_shape.rank - 2];
  const int64_t columns = dims[known_shape.rank - 1];
  return (TwTensorGrid) { size / (rows * columns), rows, columns, 0, size, rows * columns, columns, 1 };
}

int64_t
tw_tensor_grid_get_index (const TwTensorGrid *grid, TwGridPosition position)
{
  const int64_t index = grid->first + position.plane * grid->plane_stride + position.row * grid->row_stride
                        + position.column * grid->column_stride;

  return index < grid->end ? index : -1;
}

bool
tw_tensor_grid_find_position (const TwTensorGrid *grid, int64_t index, TwGridPosition *position)
{
  const int64_t offset = index - grid->first;

  if (index < grid->first || index >= grid->end)
    return false;
  *position = (TwGridPosition) { offset / grid->plane_stride % grid->count, offset / grid->row_stride % grid->rows,
                                 offset / grid->column_stride % grid->columns };
  return true;
}

TwTiling
tw_tiling_fit (const TwTensorGrid *grid, int64_t count, TwRect area, double gap, double caption_height,
               double max_cell_size)
{
  TwTiling tiling = { count, 1 };
  double cell_size = 0;

  for (int64_t columns = MAX (count, 1); columns >= 1; columns--)
    {
      const int64_t rows = (MAX (count, 1) + columns - 1) / columns;
      const double by_width = ((area.width + gap) / (double) columns - gap) / (double) grid->columns;
      const double by_height = ((area.height + gap) / (double) rows - gap - caption_height) / (double) grid->rows;
      const double candidate_size = MIN (max_cell_size, MIN (by_width, by_height));

      /* Among layouts with equal tile sizes, uses the fewest rows, and balances them. */
      if (candidate_size > cell_size)
        {
          cell_size = candidate_size;
          tiling.columns = (MAX (count, 1) + rows - 1) / rows;
        }
    }

  tiling.first_tile = (TwRect) { 0, 0, cell_size * (double) grid->columns, cell_size * (double) grid->rows };
  tiling.step = (TwPoint) { tiling.first_tile.width + gap, tiling.first_tile.height + gap + caption_height };

  const TwRect bounds = tw_tiling_get_bounds (&tiling);
  tiling.first_tile.x = area.x + (area.width - bounds.width) / 2;
  tiling.first_tile.y = area.y + (area.height - bounds.height + caption_height) / 2;
  return tiling;
}

TwTiling
tw_tiling_fit_groups (const TwTensorGrid *grid, int64_t n_groups, TwRect area, double caption_height,
                      double max_cell_size)
{
  TwTiling best = { grid->count, 1, .n_groups = n_groups, .group_columns = 1 };

  for (int64_t columns = n_groups; columns >= 1; columns--)
    {
      const int64_t rows = (n_groups + columns - 1) / columns;
      const TwRect group_area = { 0, 0, (area.width + GROUP_GAP) / (double) columns - GROUP_GAP,
                                  area.height / (double) rows - caption_height };
      const TwTiling group = tw_tiling_fit (grid, grid->count / n_groups, group_area, GAP_IN_GROUP, 0, max_cell_size);
      const TwRect size = tw_tiling_get_bounds (&group);
      const TwPoint step = { MIN (group_area.width, size.width + GROUP_GAP) + GROUP_GAP, size.height + caption_height };

      if (group.first_tile.width > best.first_tile.width)
        best = (TwTiling) { grid->count, group.columns, group.first_tile,
                            group.step,  n_groups,      (n_groups + rows - 1) / rows,
                            step };
    }

  const TwRect bounds = tw_tiling_get_bounds (&best);
  best.first_tile.x = area.x + (area.width - bounds.width) / 2;
  best.first_tile.y = area.y + (area.height - bounds.height + caption_height) / 2;
  return best;
}

static TwRect
get_grid_cell (TwRect first, int64_t index, int64_t columns, TwPoint step)
{
  const int64_t row = index / columns;

  first.x += step.x * (double) (index % columns);
  first.y += step.y * (double) row;
  return first;
}

static TwRect
get_grid_bounds (TwRect first, int64_t count, int64_t columns, TwPoint step)
{
  return tw_rect_union (tw_rect_union (first, get_grid_cell (first, columns - 1, columns, step)),
                        get_grid_cell (first, MAX (count, 1) - 1, columns, step));
}

static int64_t
pick_in_grid (TwRect first, int64_t columns, TwPoint step, TwPoint point)
{
  return (int64_t) ((point.y - first.y) / step.y) * columns + (int64_t) ((point.x - first.x) / step.x);
}

TwRect
tw_tiling_get_group_rect (const TwTiling *tiling, int64_t group)
{
  return get_grid_cell (
      get_grid_bounds (tiling->first_tile, tiling->count / tiling->n_groups, tiling->columns, tiling->step), group,
      tiling->group_columns, tiling->group_step);
}

TwRect
tw_tiling_get_tile_rect (const TwTiling *tiling, int64_t plane)
{
  if (tiling->n_groups == 0)
    return get_grid_cell (tiling->first_tile, plane, tiling->columns, tiling->step);
  return get_grid_cell (get_grid_cell (tiling->first_tile, plane / tiling->n_groups, tiling->columns, tiling->step),
                        plane % tiling->n_groups, tiling->group_columns, tiling->group_step);
}

TwRect
tw_tiling_get_bounds (const TwTiling *tiling)
{
  if (tiling->n_groups == 0)
    return get_grid_bounds (tiling->first_tile, tiling->count, tiling->columns, tiling->step);
  return get_grid_bounds (tw_tiling_get_group_rect (tiling, 0), tiling->n_groups, tiling->group_columns,
                          tiling->group_step);
}

/* For a point in a gap, returns a plane whose tile does not contain it. */
static int64_t
pick_plane (const TwTiling *tiling, TwPoint point)
{
  if (tiling->n_groups == 0)
    return pick_in_grid (tiling->first_tile, tiling->columns, tiling->step, point);

  const int64_t group = pick_in_grid (tiling->first_tile, tiling->group_columns, tiling->group_step, point);
  return group
         + tiling->n_groups
               * MAX (pick_in_grid (tw_tiling_get_group_rect (tiling, group), tiling->columns, tiling->step, point), 0);
}

TwRect
tw_tiling_get_element_rect (const TwTiling *tiling, const TwTensorGrid *grid, TwGridPosition position)
{
  const TwRect tile = tw_tiling_get_tile_rect (tiling, position.plane);
  const TwPoint size = { tile.width / (double) grid->columns, tile.height / (double) grid->rows };

  return (TwRect) { tile.x + size.x * (double) position.column, tile.y + size.y * (double) position.row, size.x,
                    size.y };
}

bool
tw_tiling_pick (const TwTiling *tiling, const TwTensorGrid *grid, TwPoint point, TwGridPosition *position)
{
  if (tiling->count == 0 || !tw_rect_contains (tw_tiling_get_bounds (tiling), point))
    return false;

  const int64_t plane = pick_plane (tiling, point);
  const TwRect tile = tw_tiling_get_tile_rect (tiling, plane);
  *position = (TwGridPosition) { plane, (int64_t) ((point.y - tile.y) / tile.height * (double) grid->rows),
                                 (int64_t) ((point.x - tile.x) / tile.width * (double) grid->columns) };
  return plane < tiling->count && tw_rect_contains (tile, point) && tw_tensor_grid_get_index (grid, *position) >= 0;
}
