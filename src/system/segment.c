/* Shared segments are memfds, which use no space in /dev/shm and are freed even if the process is killed. */
#include "system/segment.h"

#include "system/process_limits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* since Linux 6.1 */
#endif

int64_t weft_get_page_size(void)
{
    return sysconf(_SC_PAGESIZE);
}

/* With the readable page after the end. */
static size_t get_mapping_size(int64_t bytes)
{
    return (size_t)weft_saturating_add(weft_round_up(bytes, weft_get_page_size()), weft_get_page_size());
}

/* The padding for alignment is unmapped again, because it would count against RLIMIT_AS. */
bool weft_segment_map(weft_segment *segment, int64_t bytes)
{
    *segment = (weft_segment){0};
    char *mapping = mmap(NULL, get_mapping_size(bytes) + WEFT_HUGE_PAGE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    const size_t padding = -(uintptr_t)mapping % WEFT_HUGE_PAGE;
    char *start = mapping + padding;
    if (padding > 0)
        munmap(mapping, padding);
    munmap(start + get_mapping_size(bytes), WEFT_HUGE_PAGE - padding);
    madvise(start, (size_t)bytes, MADV_HUGEPAGE);
    *segment = (weft_segment){.start = start, .bytes = bytes};
    return true;
}

static bool map_file(weft_segment *segment, int64_t bytes, int descriptor)
{
    if (!weft_segment_map(segment, bytes))
        return false;
    segment->is_shared = mmap(segment->start, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor,
                              0) != MAP_FAILED;
    if (segment->is_shared)
        madvise(segment->start, (size_t)bytes, MADV_HUGEPAGE);
    else
        weft_segment_unmap(segment);
    return segment->is_shared;
}

/* Past RLIMIT_FSIZE, ftruncate raises SIGXFSZ. */
bool weft_segment_create_shared(weft_segment *segment, int64_t bytes, weft_segment_handle *handle)
{
    *segment = (weft_segment){0};
    const int descriptor = memfd_create("weft", MFD_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct stat properties;
    if (bytes <= weft_get_file_size_limit() && ftruncate(descriptor, bytes) == 0 &&
        fstat(descriptor, &properties) == 0 && map_file(segment, bytes, descriptor))
        *handle = (weft_segment_handle){getpid(), descriptor, (int64_t)properties.st_dev, (int64_t)properties.st_ino};
    else
        close(descriptor);
    return segment->is_shared;
}

bool weft_segment_attach(weft_segment *segment, int64_t bytes, const weft_segment_handle *handle)
{
    *segment = (weft_segment){0};
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRId64 "/fd/%" PRId64, handle->process, handle->descriptor);

    /* In another PID namespace, the same PID is a different process. */
    struct stat properties;
    if (stat(path, &properties) != 0 || (int64_t)properties.st_dev != handle->device ||
        (int64_t)properties.st_ino != handle->inode)
        return false;
    const int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    map_file(segment, bytes, descriptor);
    close(descriptor);
    return segment->is_shared;
}

void weft_segment_close_handle(const weft_segment_handle *handle)
{
    close((int)handle->descriptor);
}

/* Returns false where a store would raise SIGBUS. Before Linux 5.14 there is only the store. */
static bool prefault_range(char *start, int64_t bytes)
{
    if (madvise(start, (size_t)bytes, MADV_POPULATE_WRITE) == 0)
        return true;
    if (errno != EINVAL)
        return false;
    for (int64_t offset = 0, page = weft_get_page_size(); offset < bytes; offset += page)
        start[offset] = 0;
    return true;
}

/* Most systems give memfds huge pages only through MADV_COLLAPSE, which needs a resident small page. */
bool weft_segment_prefault(const weft_segment *segment, int64_t offset, int64_t bytes)
{
    char *start = segment->start + offset;
    if (segment->is_shared) {
        for (int64_t page_offset = 0; page_offset < bytes; page_offset += WEFT_HUGE_PAGE)
            if (!prefault_range(start + page_offset, 1))
                return false;
        madvise(start, (size_t)(bytes - bytes % WEFT_HUGE_PAGE), MADV_COLLAPSE);
    }
    return prefault_range(start, bytes);
}

void weft_segment_discard(const weft_segment *segment, int64_t offset, int64_t bytes)
{
    const int64_t page = weft_get_page_size();
    const int64_t first = weft_round_up(offset, page), end = (offset + bytes) / page * page;
    if (first < end)
        madvise(segment->start + first, (size_t)(end - first), segment->is_shared ? MADV_REMOVE : MADV_DONTNEED);
}

void weft_segment_unmap(weft_segment *segment)
{
    if (segment->start)
        munmap(segment->start, get_mapping_size(segment->bytes));
    *segment = (weft_segment){0};
}
