/* Outlines a receptive field on a diagram node. */
#pragma once

#include "engine/explain/receptive-field.h"
#include "ui/render/diagram.h"

void tw_paint_receptive_field (const TwPainter *painter, const TwDiagramNode *diagram_node,
                               const TwReceptiveField *field);
