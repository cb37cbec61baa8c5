/* The unprivileged process. It drains the rings, unwinds, keeps the history and answers clients. */
#pragma once

/* @shared_fd holds a struct shared_state. It does not return. */
_Noreturn int worker_main(int shared_fd);
