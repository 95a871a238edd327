/* /proc/PID/maps, and finding the file behind a mapping. */
#include "sys/maps.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "sys/root.h"
#include "unit.h"

static void lines_are_parsed(void **state UNUSED)
{
	char text[] = "1000-3000 r-xp 0000a000 fe:01 42     /a b (deleted)\n"
		      "nonsense\n"
		      "3000-4000 rw-s 00000000 00:00 0 \n";
	struct maps_entry entry;
	char *rest = text;

	assert_true(maps_next(&rest, &entry));
	assert_true(entry.start == 0x1000 && entry.end == 0x3000 && entry.offset == 0xa000);
	assert_true(entry.device == makedev(0xfe, 1) && entry.inode == 42);
	assert_true(entry.readable && !entry.writable && entry.executable && !entry.shared);
	assert_string_equal(entry.path, "/a b (deleted)");
	assert_int_equal(maps_name_length(entry.path), 4);
	assert_true(maps_next(&rest, &entry));
	assert_true(entry.writable && !entry.executable && entry.shared && !entry.path[0]);
	assert_false(maps_next(&rest, &entry));
}

/* Creates and maps a file, and returns its line of @maps. */
static struct maps_entry map_new_file(const char *path, struct text *maps)
{
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	struct maps_entry entry;
	struct error error;

	assert_true(maps_read(getpid(), maps, &error));
	for (char *rest = maps->bytes; maps_next(&rest, &entry);)
		if (entry.start == (uintptr_t)page)
			return entry;
	fail_msg("%s is not mapped", path);
}

static bool opens(int tid, const struct maps_entry *entry)
{
	struct stat status;
	AUTO_CLOSE int handle = maps_open(tid, entry, &status);

	return handle >= 0;
}

static void only_the_mapped_file_is_opened(void **state UNUSED)
{
	char folder[] = "/tmp/spile-maps-XXXXXX";
	AUTO_TEXT struct text maps = {};
	struct arena arena = {};
	struct stat status, located;

	assert_true(mkdtemp(folder) && chdir(folder) == 0);

	struct maps_entry entry = map_new_file("file", &maps), by_path = entry, inside = entry;
	AUTO_CLOSE int root = open(".", O_PATH);

	assert_true(opens(getpid(), &entry));
	assert_true(root_stat(maps_locate(&arena, getpid(), &entry), &located));
	assert_true(stat("file", &status) == 0 && is_same_file(&status, &located));

	/* With no link in map_files, the path serves. With no process, spile's own root does. */
	by_path.start = by_path.end = 0;
	assert_true(opens(getpid(), &by_path));
	assert_string_equal(maps_locate(&arena, 0, &by_path), entry.path);

	/* A link cannot lead out of a root, even to the right file. */
	assert_int_equal(symlink(entry.path, "link"), 0);
	inside.path = "/link";
	assert_int_equal(maps_open_under(root, &inside, &status), -1);
	inside.path = "/file";
	assert_int_equal(close(maps_open_under(root, &inside, &status)), 0);

	/* Another file takes the name, and then a FIFO that has the wanted inode number. */
	assert_true(unlink("file") == 0 && close(creat("file", 0600)) == 0);
	assert_false(opens(getpid(), &by_path));
	assert_true(unlink("file") == 0 && mkfifo("file", 0600) == 0 && stat("file", &status) == 0);
	by_path.inode = status.st_ino;
	assert_false(opens(getpid(), &by_path));
	assert_null(maps_locate(&arena, getpid(), &by_path));

	assert_true(unlink("file") == 0 && unlink("link") == 0 && rmdir(folder) == 0);
	arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_parsed),
		cmocka_unit_test(only_the_mapped_file_is_opened),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
