/* A request that owns its fetches and feeds. */
#include "engine/lowering/run-spec.h"

#include "engine/core/tensor-literal.h"
#include "engine/lowering/network.h"

static void
feed_clear (gpointer feed)
{
  tw_tensor_unref ((TwTensor *) ((TwFeed *) feed)->value);
}

TwRunSpec *
tw_run_spec_new (void)
{
  TwRunSpec *run_spec = g_atomic_rc_box_new (TwRunSpec);

  *run_spec =
      (TwRunSpec) { g_array_new (FALSE, FALSE, sizeof (TwOutput)), g_array_new (FALSE, FALSE, sizeof (TwFeed)) };
  g_array_set_clear_func (run_spec->feeds, feed_clear);
  return run_spec;
}

static bool
add_literal_feed (TwRunSpec *run_spec, const TwLoweredItem *lowered, const json_t *literal, GError **error)
{
  if (literal == NULL || lowered->n_outputs == 0 || tw_output_get_info (lowered->result)->dtype == TW_RESOURCE)
    return true;

  g_autoptr (TwTensor) value = tw_tensor_from_json (literal, tw_output_get_info (lowered->result)->dtype, error);
  if (value == NULL)
    {
      g_prefix_error (error, _ ("The feed of %s cannot be used. "), lowered->item->name);
      tw_error_set_node (error, lowered->item->name);
      return false;
    }
  tw_run_spec_add_feed (run_spec, lowered->result, value);
  return true;
}

TwRunSpec *
tw_run_spec_new_for_document (const TwLowering *lowering, const TwTensor *image, GError **error)
{
  g_autoptr (TwRunSpec) run_spec = tw_run_spec_new ();
  g_autoptr (GArray) fetches = tw_network_list_fetches (lowering);

  g_array_append_vals (run_spec->fetches, fetches->data, fetches->len);
  if (image != NULL && lowering->signature.input.node != NULL
      && !tw_run_spec_add_input_feed (run_spec, &lowering->signature, image, error))
    return NULL;
  for (guint i = 0; i < lowering->items->len; i++)
    if (!add_literal_feed (run_spec, tw_lowering_get_nth_item (lowering, i),
                           tw_lowering_get_nth_item (lowering, i)->item->feed, error))
      return NULL;
  return g_steal_pointer (&run_spec);
}

bool
tw_run_spec_add_training_feeds (TwRunSpec *run_spec, const TwLowering *lowering, GError **error)
{
  for (guint i = 0; i < lowering->items->len; i++)
    {
      const TwLoweredItem *const lowered = tw_lowering_get_nth_item (lowering, i);

      if (!add_literal_feed (run_spec, lowered, json_object_get (lowered->item->attrs, TW_TRAINING_FEED), error))
        return false;
    }
  return true;
}

TwRunSpec *
tw_run_spec_ref (const TwRunSpec *run_spec)
{
  return g_atomic_rc_box_acquire ((TwRunSpec *) run_spec);
}

static void
run_spec_clear (TwRunSpec *run_spec)
{
  g_array_unref (run_spec->fetches);
  g_array_unref (run_spec->feeds);
}

void
tw_run_spec_unref (TwRunSpec *run_spec)
{
  g_atomic_rc_box_release_full (run_spec, (GDestroyNotify) run_spec_clear);
}

void
tw_run_spec_add_fetch (TwRunSpec *run_spec, TwOutput output)
{
  g_array_append_val (run_spec->fetches, output);
}

/* Binary search: the index of the feed for output, or its insertion index. */
static guint
find_feed_index (const TwRunSpec *run_spec, TwOutput output)
{
  guint low = 0;
  guint high = run_spec->feeds->len;

  while (low < high)
    {
      const guint middle = low + (high - low) / 2;
      const TwOutput middle_output = g_array_index (run_spec->feeds, TwFeed, middle).output;

      if (middle_output.node != output.node ? middle_output.node->id < output.node->id
                                            : middle_output.index < output.index)
        low = middle + 1;
      else
        high = middle;
    }
  return low;
}

void
tw_run_spec_add_feed (TwRunSpec *run_spec, TwOutput output, const TwTensor *value)
{
  const guint index = find_feed_index (run_spec, output);
  const TwFeed feed = { output, tw_tensor_ref (value) };

  if (tw_run_spec_get_feed (run_spec, output) != NULL)
    g_array_remove_index (run_spec->feeds, index);
  g_array_insert_val (run_spec->feeds, index, feed);
}

bool
tw_run_spec_add_input_feed (TwRunSpec *run_spec, const TwSignature *signature, const TwTensor *batch, GError **error)
{
  g_autoptr (TwTensor) converted = tw_signature_convert_batch (signature, batch, error);

  if (converted != NULL)
    tw_run_spec_add_feed (run_spec, signature->input, converted);
  return converted != NULL;
}

const TwTensor *
tw_run_spec_get_feed (const TwRunSpec *run_spec, TwOutput output)
{
  const guint index = output.node != NULL ? find_feed_index (run_spec, output) : run_spec->feeds->len;
  const TwFeed *const feed = index < run_spec->feeds->len ? &g_array_index (run_spec->feeds, TwFeed, index) : NULL;

  return feed != NULL && tw_output_equal (feed->output, output) ? feed->value : NULL;
}

TwRequest
tw_run_spec_get_request (const TwRunSpec *run_spec)
{
  return (TwRequest) { { (int) run_spec->fetches->len, (const TwOutput *) run_spec->fetches->data },
                       (int) run_spec->feeds->len,
                       (const TwFeed *) run_spec->feeds->data,
                       run_spec->device_resident_fetch_count };
}
