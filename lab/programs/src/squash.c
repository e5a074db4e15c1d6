/* squash DIRECTORY
 *
 * Covers a directory with a FUSE view of itself, in which root counts as nobody. Like an NFS
 * server with root_squash, it goes by the caller's file system ids and knows nothing of its
 * capabilities. It grants no supplementary groups. It returns once the view is mounted. */
#define _GNU_SOURCE
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <grp.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static int covered;

/* Takes the caller's ids for this thread, and gives the path relative to the covered directory. */
static const char *as_caller(const char *path) {
    const struct fuse_context *caller = fuse_get_context();
    setfsgid(caller->gid ? caller->gid : NOBODY);
    setfsuid(caller->uid ? caller->uid : NOBODY);
    return path[1] ? path + 1 : ".";
}

static int reply(ssize_t result) { return result < 0 ? -errno : (int)result; }

static int on_getattr(const char *path, struct stat *status, struct fuse_file_info *file) {
    return reply(file ? fstat((int)file->fh, status) : fstatat(covered, as_caller(path), status, AT_SYMLINK_NOFOLLOW));
}

static int on_create(const char *path, mode_t mode, struct fuse_file_info *file) {
    int opened = reply(openat(covered, as_caller(path), file->flags, mode));
    file->fh = (uint64_t)opened;
    return opened < 0 ? opened : 0;
}

static int on_open(const char *path, struct fuse_file_info *file) { return on_create(path, 0, file); }

static int on_access(const char *path, int mode) { return reply(faccessat(covered, as_caller(path), mode, AT_EACCESS)); }

static int on_unlink(const char *path) { return reply(unlinkat(covered, as_caller(path), 0)); }

static int on_rename(const char *from, const char *to, unsigned flags) {
    return reply(renameat2(covered, as_caller(from), covered, as_caller(to), flags));
}

static int on_chmod(const char *path, mode_t mode, struct fuse_file_info *) {
    return reply(fchmodat(covered, as_caller(path), mode, 0));
}

static int on_truncate(const char *, off_t size, struct fuse_file_info *file) {
    return file ? reply(ftruncate((int)file->fh, size)) : -ENOSYS;
}

static int on_read(const char *, char *data, size_t size, off_t at, struct fuse_file_info *file) {
    return reply(pread((int)file->fh, data, size, at));
}

static int on_write(const char *, const char *data, size_t size, off_t at, struct fuse_file_info *file) {
    return reply(pwrite((int)file->fh, data, size, at));
}

static int on_release(const char *, struct fuse_file_info *file) { return reply(close((int)file->fh)); }

/* The kernel keeps no names or attributes, so it asks again for each caller. */
static void *on_init(struct fuse_conn_info *, struct fuse_config *config) {
    config->use_ino = config->hard_remove = 1;
    config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
    return NULL;
}

int main(int argc, char **argv) {
    static const struct fuse_operations operations = {
        .init = on_init, .getattr = on_getattr, .access = on_access, .create = on_create, .open = on_open,
        .read = on_read, .write = on_write, .release = on_release, .unlink = on_unlink, .rename = on_rename,
        .chmod = on_chmod, .truncate = on_truncate,
    };
    if (argc != 2) return 2;
    if ((covered = open(argv[1], O_PATH | O_DIRECTORY)) < 0 || setgroups(0, NULL) < 0) {
        perror(argv[1]);
        return 1;
    }
    umask(0);
    char *args[] = {argv[0], "-o", "allow_other", argv[1], NULL};
    return fuse_main(4, args, &operations, NULL);
}
