/* Small documents for tests. */
#include "tests/support/documents.h"

#include "engine/core/keyword-arguments.h"
#include "engine/document/graph-json.h"
#include "engine/editing/edit-helpers.h"
#include "engine/model/model.h"

TwDocument *
open_example (const char *name)
{
  g_autoptr (TwModel) model = tw_model_open_example (name, NULL);

  g_assert_nonnull (model);
  return tw_document_ref (model->document);
}

void
apply_edit (TwDocument **document, TwDocument *edited)
{
  g_assert_nonnull (edited);
  tw_document_unref (*document);
  *document = edited;
}

TwDocument *
move_nodes (const TwDocument *document, const char *const *paths, const TwPosition *positions)
{
  TwDocument *const draft = tw_document_copy (document);

  tw_draft_set_positions (draft, paths, positions);
  return draft;
}

TwId
add_item (TwDocument **document, const char *type, const char *keywords, TwId after)
{
  g_autoptr (json_t) attrs = tw_keywords_parse (keywords, NULL);
  TwId id = 0;

  g_assert_nonnull (attrs);
  apply_edit (document,
              tw_edit_add (*document, &(TwAddItemOptions) { type, .attrs = attrs, .after = { after } }, &id, NULL));
  return id;
}

TwId
get_item_id (const TwDocument *document, const char *name)
{
  const TwItem *const item = tw_document_find_item (document, name);

  g_assert_cmpstr (item != NULL ? item->name : NULL, ==, name);
  return item != NULL ? item->id : 0;
}

char *
serialize_document (const TwDocument *document)
{
  g_autoptr (json_t) json = tw_document_to_json (document, NULL);

  return tw_document_json_to_text (json);
}
