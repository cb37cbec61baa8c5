/* Sets malloc() up for reports, which fill and free large arrays one after another. */
#pragma once

/* Before anything else is allocated. Where it cannot, reports are only slower. */
void prepare_heap(void);
