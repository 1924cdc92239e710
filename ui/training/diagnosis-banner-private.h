/* Functions that only tests call. */
#pragma once

#include "ui/training/diagnosis-banner.h"

const char *tw_diagnosis_banner_get_text (TwDiagnosisBanner *self);
