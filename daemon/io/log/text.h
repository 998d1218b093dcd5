/* Text on its way to a log. It is shared by the writes that hold it, and freed by the last. */
#pragma once

#include "src/base/buf.h"

struct log_text {
    struct buf bytes;
    struct buf *lender;
    int holders;
};

/*
 * The first `size` bytes of a reusable buffer. A long text borrows the buffer's memory instead of
 * being copied, and hands it back when it is freed: fresh pages cost more than the write does.
 */
struct log_text *log_text_borrow(struct buf *buffer, size_t size);
struct log_text *log_text_copy(const char *bytes, size_t size);
struct log_text *log_text_hold(struct log_text *text);
void log_text_drop(struct log_text *text);
