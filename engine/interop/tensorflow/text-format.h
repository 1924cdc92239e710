/* Parses the protobuf text format, as in a .pbtxt file. protobuf-c reads only the binary form, so the text is
 * converted to that first. Fields that are not in the schema are skipped. */
#pragma once

#include "engine/io/protobuf.h"

/* Whether bytes is text that begins with a field of descriptor's message type. */
bool tw_text_format_recognize (const ProtobufCMessageDescriptor *descriptor, GBytes *bytes);

/* The error names the line. */
[[nodiscard]] ProtobufCMessage *tw_text_format_unpack (const ProtobufCMessageDescriptor *descriptor, GBytes *bytes,
                                                       GError **error);
