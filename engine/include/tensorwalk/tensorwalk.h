/* libtensorwalk: dataflow graphs and sessions in the manner of TensorFlow 1. Include only this header. */
#pragma once

#include <tensorwalk/graph.h>
#include <tensorwalk/ops.h>
#include <tensorwalk/session.h>
#include <tensorwalk/values.h>
