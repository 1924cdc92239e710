/* Search items, and their ranking against a query. */
#include "ui/model/search-item.h"

#include <string.h>

/* Lower is better. */
enum
{
  RANK_EXACT_TITLE = 0,
  RANK_EXACT_NAME = 15,
  RANK_TITLE_PREFIX = 20,
  RANK_NAME_PREFIX = 30,
  RANK_WORD_PREFIXES = 40,
  RANK_SUBSTRING = 60,
  RANK_NONE = 1000,
};

typedef struct
{
  char *text;
  char *folded;
  bool is_title;
} SearchKey;

typedef struct
{
  TwSearchItem *item;
  int rank;
} Match;

typedef GObjectClass TwSearchItemClass;
G_DEFINE_FINAL_TYPE (TwSearchItem, tw_search_item, G_TYPE_OBJECT)

/* "Max Pool", "max_pool" and the full-width letters of an input method all become "maxpool". */
static char *
fold_text (const char *text)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  g_autofree char *normal = g_utf8_normalize (valid, -1, G_NORMALIZE_NFKC);
  GString *folded = g_string_new (NULL);

  for (const char *cursor = normal; *cursor != '\0'; cursor = g_utf8_next_char (cursor))
    if (!g_unichar_isspace (g_utf8_get_char (cursor)) && strchr ("-_,", *cursor) == NULL)
      g_string_append_unichar (folded, g_unichar_tolower (g_utf8_get_char (cursor)));
  return g_string_free (folded, FALSE);
}

static void
clear_key (gpointer data)
{
  SearchKey *key = data;

  g_free (key->text);
  g_free (key->folded);
}

static void
add_key (TwSearchItem *self, const char *text, bool is_title)
{
  const SearchKey key = { g_utf8_make_valid (text, -1), fold_text (text), is_title };

  g_array_append_val (self->keys, key);
}

void
tw_search_item_add_title (TwSearchItem *self, const char *title)
{
  add_key (self, title, true);
}

void
tw_search_item_add_name (TwSearchItem *self, const char *name)
{
  add_key (self, name, false);
}

static int
rank_key (const SearchKey *key, const char *query, const char *folded)
{
  if (g_str_equal (key->folded, folded))
    return key->is_title ? RANK_EXACT_TITLE : RANK_EXACT_NAME;
  if (g_str_has_prefix (key->folded, folded))
    return key->is_title ? RANK_TITLE_PREFIX : RANK_NAME_PREFIX;

  /* Tokenizing is slow, and a one-word query can match only if it is a substring. */
  const bool is_substring = strstr (key->folded, folded) != NULL;
  if ((is_substring || strchr (query, ' ') != NULL) && g_str_match_string (query, key->text, FALSE))
    return RANK_WORD_PREFIXES;
  return is_substring ? RANK_SUBSTRING : RANK_NONE;
}

static int
compare_matches (gconstpointer a, gconstpointer b)
{
  return ((const Match *) a)->rank - ((const Match *) b)->rank;
}

GPtrArray *
tw_search_items_filter (const GPtrArray *items, const char *query)
{
  g_autofree char *folded = fold_text (query);
  g_autoptr (GArray) matches = g_array_new (FALSE, FALSE, sizeof (Match));
  GPtrArray *found = g_ptr_array_new_with_free_func (g_object_unref);

  for (guint i = 0; i < items->len; i++)
    {
      Match match = { items->pdata[i], folded[0] == '\0' ? RANK_EXACT_TITLE : RANK_NONE };

      for (guint k = 0; folded[0] != '\0' && k < match.item->keys->len; k++)
        {
          const int rank = rank_key (&g_array_index (match.item->keys, SearchKey, k), query, folded);

          if (rank != RANK_NONE)
            match.rank = MIN (match.rank, rank + match.item->rank_penalty);
        }
      if (match.rank != RANK_NONE)
        g_array_append_val (matches, match);
    }

  g_array_sort (matches, compare_matches); /* it is stable, so equal matches keep the list's order */
  for (guint i = 0; i < matches->len; i++)
    g_ptr_array_add (found, g_object_ref (g_array_index (matches, Match, i).item));
  return found;
}

TwSearchItem *
tw_search_item_new (const char *title, const char *target)
{
  TwSearchItem *self = g_object_new (TW_TYPE_SEARCH_ITEM, NULL);

  self->title = g_utf8_make_valid (title, -1);
  self->target = g_strdup (target);
  return self;
}

static void
tw_search_item_finalize (GObject *object)
{
  TwSearchItem *const self = (TwSearchItem *) object;

  g_free (self->title);
  g_free (self->detail);
  g_free (self->target);
  json_decref (self->attrs);
  g_array_unref (self->keys);
  G_OBJECT_CLASS (tw_search_item_parent_class)->finalize (object);
}

static void
tw_search_item_class_init (TwSearchItemClass *klass)
{
  klass->finalize = tw_search_item_finalize;
}

static void
tw_search_item_init (TwSearchItem *self)
{
  self->keys = g_array_new (FALSE, FALSE, sizeof (SearchKey));
  g_array_set_clear_func (self->keys, clear_key);
}
