/* The precompiled header of sanitizer builds. Other builds do not use it, so they detect a missing include. */
#include <adwaita.h>
