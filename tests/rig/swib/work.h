/* What the module and verbs.c agree on. */
#ifndef SWIB_WORK_H
#define SWIB_WORK_H

/* rxe's send queue has no field for the peer's SRQ number, so that lies above the send flags. */
enum { SRQ_NUMBER_SHIFT = 8 };

#endif
