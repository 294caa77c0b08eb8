#include "lib/base/cachedir.h"

#include <pwd.h>

static const char system_folder[] = "/var/cache/prof";

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static const char *home_of(uid_t user)
{
	const struct passwd *entry = getpwuid(user);

	return entry ? entry->pw_dir : "";
}

char *cache_folder(void)
{
	if (setting("PROF_CACHE_DIR"))
		return xstrdup(setting("PROF_CACHE_DIR"));
	if (!geteuid())
		return xstrdup(system_folder);
	if (setting("XDG_CACHE_HOME"))
		return xasprintf("%s/prof", setting("XDG_CACHE_HOME"));
	return xasprintf("%s/.cache/prof", setting("HOME") ?: home_of(geteuid()));
}

void cache_other_folders(string_vec *folders)
{
	const char *sudo_uid = setting("SUDO_UID");

	if (geteuid() && !setting("PROF_CACHE_DIR"))
		vec_push(folders, xstrdup(system_folder));
	if (geteuid() || !sudo_uid)
		return;
	vec_push(folders, xasprintf("%s/.cache/prof", home_of(strtoul(sudo_uid, NULL, 10))));
	/* With sudo -E, XDG_CACHE_HOME and HOME still belong to the invoking user. */
	if (setting("XDG_CACHE_HOME"))
		vec_push(folders, xasprintf("%s/prof", setting("XDG_CACHE_HOME")));
	if (setting("HOME"))
		vec_push(folders, xasprintf("%s/.cache/prof", setting("HOME")));
}
