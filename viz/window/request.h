// What `heddle` asks of heddle-view, the one program that links SDL2. Its words are either
//   window WIDTH HEIGHT VIEW RUN KERNEL CYCLE TRACE...   where an empty word takes the default, or
//   paint WIDTH HEIGHT DRAWING PNG                       to paint the drawing in that file.
#pragma once

#include <stdint.h>

#define VIEWER_PROGRAM "heddle-view"

// A drawing's file has this, then its shapes, then its texts. It never outlives the command.
typedef struct {
    float width, height;
    uint32_t shape_count, text_bytes;
} DrawingHead;
