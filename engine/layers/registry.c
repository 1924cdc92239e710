/* The registry of built-in layers. */
#include "engine/layers/families.h"

/* The order in which layers typically appear in a network. Layers not listed here come after these. */
static const char *const leading_names[] = { "input",   "convolution", "activation", "max-pool", "average-pool",
                                             "flatten", "dense",       "softmax",    NULL };

static const TwLayer *const families[] = {
  tw_layers_core,  tw_layers_conv_pool,      tw_layers_regularization,
  tw_layers_merge, tw_layers_loss_optimizer, tw_layers_variable_queue,
};

const TwLayer *
tw_builtin_layer_find (const char *name)
{
  for (size_t i = 0; g_ascii_islower (name[0]) && i < G_N_ELEMENTS (families); i++)
    for (const TwLayer *layer = families[i]; layer->name != NULL; layer++)
      if (g_str_equal (layer->name, name))
        return layer;
  return NULL;
}

static gpointer
create_layer_list (gpointer)
{
  GPtrArray *layers = g_ptr_array_new ();

  for (const char *const *name = leading_names; *name != NULL; name++)
    g_ptr_array_add (layers, (gpointer) tw_builtin_layer_find (*name));
  for (size_t i = 0; i < G_N_ELEMENTS (families); i++)
    for (const TwLayer *layer = families[i]; layer->name != NULL; layer++)
      if (!g_strv_contains (leading_names, layer->name))
        g_ptr_array_add (layers, (gpointer) layer);
  g_ptr_array_add (layers, NULL);
  return g_ptr_array_free (layers, FALSE);
}

const TwLayer *const *
tw_layers_list (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, create_layer_list, NULL);
}
