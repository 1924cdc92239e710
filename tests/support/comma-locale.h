/* A locale with a decimal comma. Tests that use it depend on comma_locale in their meson.build. */
#pragma once

/* Sets that locale for this process and its subprocesses, or restores C.UTF-8 if is_used is false. */
void use_decimal_comma (bool is_used);

/* Asserts that two files in the temporary directory have identical contents. */
void expect_same_files (const char *name, const char *other_name);
