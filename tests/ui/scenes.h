/* Window test helpers that add and show the scenes of a lesson. */
#pragma once

#include "tests/ui/driver.h"

/* Adds the scene with the keyboard shortcut. */
void add_scene (Driver *driver, const char *caption);

/* Both return once the scene has finished loading. */
void show_scene (Driver *driver, int index);
void wait_for_scene (Driver *driver, int index);

void save_document (Driver *driver, const char *path);
