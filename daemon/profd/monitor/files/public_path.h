/* Follows a path as the user with the fewest rights would, whatever our own capabilities allow. */
#pragma once

/*
 * As locate_in_root(), but -EACCES unless everyone may search each directory on the way, links
 * included, and read the file. A mode or an ACL that shuts anyone out is enough to refuse.
 */
int locate_public(int root_fd, const char *path);
