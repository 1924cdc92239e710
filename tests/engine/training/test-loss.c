/* Losses, compared with analytically derived values. */
#include "engine/graph/backprop.h"
#include "engine/graph/loss.h"
#include "tests/support/graph-runner.h"

/* activation may be NULL. The gradient is with respect to logits. */
static void
expect_loss (TwLossKind kind, const char *logits, const char *activation, const char *labels, const char *loss,
             const char *gradient)
{
  g_autoptr (TwGraph) graph = tw_graph_new ();
  g_auto (TwBuilder) builder = { .graph = graph };
  const TwOutput x = build_constant (&builder, logits);
  const TwOutput prediction = activation != NULL ? tw_build (&builder, activation, TW_INPUTS (x)) : x;
  const TwOutput y = tw_build_loss (&builder, kind, prediction, build_constant (&builder, labels));
  TwOutput gradient_output = TW_NO_OUTPUT;

  tw_build_gradients (&builder, y, TW_INPUTS (x), &gradient_output);

  g_autoptr (TwSession) session = open_session (&builder);
  expect_fetch (session, y, loss);
  expect_fetch (session, gradient_output, gradient);
}

static void
test_squared_error (void)
{
  expect_loss (TW_LOSS_SQUARED_ERROR, "[[1.0, 2], [0, 3]]", NULL, "[0, 1]", "2", "[[0, 1], [0, 1]]");
  expect_loss (TW_LOSS_SQUARED_ERROR, "[[[[6.0]]]]", NULL, "[[[[4.0]]]]", "2", "[[[[2]]]]");
  expect_loss (TW_LOSS_SQUARED_ERROR, "[1.0, 5]", NULL, "[1.0, 1]", "4", "[0, 2]");
}

static void
test_cross_entropy (void)
{
  expect_loss (TW_LOSS_CROSS_ENTROPY, "[[0.0, 0]]", NULL, "[1]", "0.693147", "[[0.5, -0.5]]");
  expect_loss (TW_LOSS_CROSS_ENTROPY, "[[0.0, 0]]", "Softmax", "[[0.25, 0.75]]", "0.693147", "[[0.25, -0.25]]");
  /* Taken after the activation, these would be infinite and have no gradient. */
  expect_loss (TW_LOSS_CROSS_ENTROPY, "[[200.0, 0]]", "Softmax", "[1]", "200", "[[1, -1]]");
  expect_loss (TW_LOSS_CROSS_ENTROPY, "[[200.0, 0]]", "Sigmoid", "[1]", "200.693147", "[[1, -0.5]]");
}

static void
test_mismatches (void)
{
  static const char *const cases[][3] = {
    { "1.0", "1.0", "batch of floats" },
    { "[[1, 2]]", "[0]", "batch of floats" },
    { "[[1.0], [2.0]]", "[1.0, 2.0]", "cannot be compared" }, /* broadcasting would make that four differences */
    { "[[1.0, 2.0]]", "[0, 1]", "cannot be compared" },
  };

  for (size_t i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      g_autoptr (TwGraph) graph = tw_graph_new ();
      g_auto (TwBuilder) builder = { .graph = graph };

      tw_build_loss (&builder, TW_LOSS_SQUARED_ERROR, build_constant (&builder, cases[i][0]),
                     build_constant (&builder, cases[i][1]));
      expect_error (&builder.error, TW_ERROR_INVALID_ARGUMENT, cases[i][2]);
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/loss/squared-error", test_squared_error);
  g_test_add_func ("/loss/cross-entropy", test_cross_entropy);
  g_test_add_func ("/loss/mismatches", test_mismatches);
  return g_test_run ();
}
