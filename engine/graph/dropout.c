/* Dropout, composed of primitive ops. */
#include "engine/graph/dropout.h"

TwOutput
tw_build_dropout (TwBuilder *builder, TwOutput x, TwOutput dropout_rate)
{
  const TwOutput sizes = tw_build (builder, "Shape", TW_INPUTS (x));

  if (builder->error != NULL)
    return TW_NO_OUTPUT;

  const TwDType dtype = tw_output_get_info (x)->dtype;
  const TwOutput uniform =
      tw_build_with (builder, "RandomUniform", TW_INPUTS (sizes), "dtype=%s", tw_dtype_name (dtype));
  const TwOutput is_retained = tw_build (builder, "GreaterEqual", TW_INPUTS (uniform, dropout_rate));
  const TwOutput one = tw_build_scalar (builder, "one", dtype, 1);
  const TwOutput keep_probability = tw_build_named (builder, "keep_prob", "Sub", TW_INPUTS (one, dropout_rate), NULL);
  const TwOutput scale = tw_build_named (builder, "scale", "DivNoNan", TW_INPUTS (one, keep_probability), NULL);
  const TwOutput zero = tw_build_scalar (builder, "zero", dtype, 0);
  const TwOutput mask = tw_build_named (builder, "mask", "SelectV2", TW_INPUTS (is_retained, scale, zero), NULL);

  return tw_build (builder, "Mul", TW_INPUTS (x, mask));
}
