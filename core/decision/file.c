/* Reading a file whole, and writing one whole or not at all. */
#include "core/decision/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FIRST_CAPACITY = 16384,
    DRAFT_ATTEMPTS = 100, /* hosts that share a file system may share process ids too */
    MOST_LINKS = 40,      /* as in Linux */
};

/* Stops once it is past the limit. NULL with errno set. */
static char *read_stream(FILE *stream, size_t limit, size_t *length)
{
    char *text = NULL;
    *length = 0;
    for (size_t capacity = FIRST_CAPACITY;; capacity *= 2) {
        char *larger = realloc(text, capacity + 1);
        if (!larger)
            break;
        text = larger;
        *length += fread(text + *length, 1, capacity - *length, stream);
        if (ferror(stream))
            break;
        if (*length < capacity || *length > limit) {
            text[*length] = '\0';
            return text;
        }
    }
    free(text);
    return NULL;
}

char *evcoll_read_file(const char *path, size_t limit, size_t *length, evcoll_error_t *error)
{
    FILE *stream = fopen(path, "re");
    char *text = stream ? read_stream(stream, limit, length) : NULL;
    if (!text) {
        evcoll_fail(error, "cannot read %s: %s", path, strerror(errno));
    } else if (*length > limit) {
        evcoll_fail(error, "%s is larger than the limit of %s bytes; is it the right file?", path,
                    evcoll_size_label(limit).text);
        free(text);
        text = NULL;
    }
    if (stream)
        (void) fclose(stream);
    return text;
}

typedef struct {
    int descriptor;
    char target[PATH_MAX];     /* the path, with links followed */
    char draft[PATH_MAX + 32]; /* beside the target, to be renamed to it */
} output_t;

static bool is_open_as(const struct stat *file, int descriptor)
{
    struct stat open_file;
    return fstat(descriptor, &open_file) == 0 && open_file.st_dev == file->st_dev &&
           open_file.st_ino == file->st_ino;
}

/* Whether it would be wrong to put another file in this one's place. */
static bool is_stream(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || S_ISDIR(file.st_mode))
        return false;
    return !S_ISREG(file.st_mode) || is_open_as(&file, STDOUT_FILENO) ||
           is_open_as(&file, STDERR_FILENO);
}

/* The functions below return 0 or an errno value. */

/* Unlike realpath, this also follows a link to a file that is yet to be made. */
static int follow_links(const char *path, char target[PATH_MAX])
{
    if (!*path)
        return ENOENT;
    if (snprintf(target, PATH_MAX, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    for (int links = 0; links < MOST_LINKS; links++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(target, link, sizeof link);
        if (length <= 0)
            return 0;
        const char *slash = strrchr(target, '/');
        const size_t kept = slash && link[0] != '/' ? (size_t) (slash - target) + 1 : 0;
        if (kept + (size_t) length >= PATH_MAX)
            return ENAMETOOLONG;
        memcpy(target + kept, link, (size_t) length);
        target[kept + (size_t) length] = '\0';
    }
    return ELOOP;
}

/* Not mkstemp: its files are private, and a library cannot read the umask without changing it. */
static int open_draft(const char *path, output_t *output)
{
    const int failure = follow_links(path, output->target);
    if (failure)
        return failure;
    struct stat old;
    const bool exists = stat(output->target, &old) == 0;
    if (exists && S_ISDIR(old.st_mode))
        return EISDIR;
    if (exists && access(output->target, W_OK) != 0)
        return errno;
    for (int attempt = 0; attempt < DRAFT_ATTEMPTS; attempt++) {
        (void) snprintf(output->draft, sizeof output->draft, "%s.%d-%d.tmp", output->target,
                        (int) getpid(), attempt);
        output->descriptor = open(output->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (output->descriptor >= 0) {
            if (exists)
                (void) fchmod(output->descriptor, old.st_mode & ACCESSPERMS);
            return 0;
        }
        if (errno != EEXIST)
            break;
    }
    return errno;
}

static int write_and_close(int descriptor, const char *text, size_t length)
{
    int failure = 0;
    for (size_t done = 0; done < length && !failure;) {
        const ssize_t written = write(descriptor, text + done, length - done);
        if (written >= 0)
            done += (size_t) written;
        else if (errno != EINTR)
            failure = errno;
    }
    /* Pipes and terminals have nothing to flush, and say so with EINVAL. */
    if (!failure && fsync(descriptor) != 0 && errno != EINVAL)
        failure = errno;
    if (close(descriptor) != 0 && !failure)
        failure = errno;
    return failure;
}

static int append(const char *path, const char *text, size_t length)
{
    const int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    return descriptor < 0 ? errno : write_and_close(descriptor, text, length);
}

static int replace(const char *path, const char *text, size_t length)
{
    output_t output = {.descriptor = -1};
    int failure = open_draft(path, &output);
    if (failure)
        return failure;
    failure = write_and_close(output.descriptor, text, length);
    if (!failure && rename(output.draft, output.target) != 0)
        failure = errno;
    if (failure)
        (void) unlink(output.draft);
    return failure;
}

static bool outcome(const char *path, int failure, evcoll_error_t *error)
{
    if (failure == ENOENT)
        return evcoll_fail(error, "cannot write %s: its folder does not exist", path);
    return !failure || evcoll_fail(error, "cannot write %s: %s", path, strerror(failure));
}

bool evcoll_write_file(const char *path, const char *text, size_t length, evcoll_error_t *error)
{
    const int failure = is_stream(path) ? append(path, text, length) : replace(path, text, length);
    return outcome(path, failure, error);
}

bool evcoll_check_writable(const char *path, evcoll_error_t *error)
{
    if (is_stream(path))
        return outcome(path, access(path, W_OK) == 0 ? 0 : errno, error);
    output_t output = {.descriptor = -1};
    const int failure = open_draft(path, &output);
    if (!failure) {
        (void) close(output.descriptor);
        (void) unlink(output.draft);
    }
    return outcome(path, failure, error);
}
