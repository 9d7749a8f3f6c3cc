#include "sym/name.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/buffer.h"

enum {
	MANGLED_BYTES_MAX = 4096, /* The demanglers work on the stack, in proportion to the length. */
	DEMANGLED_BYTES_MAX = 3072,
};

/* Nested functions and a function's static variables are numbered. */
static bool is_clone_word(const char *word)
{
	static const char *const words[] = { "cold", "isra",       "constprop", "part",       "lto_priv",
					     "llvm", "localalias", "__uniq",    "specialized" };
	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strcmp(word, words[i]) == 0)
			return true;
	return *word && !word[strspn(word, "0123456789")];
}

/* Other dots stay: they are part of Rust's legacy names. */
static void cut_suffixes(char *symbol)
{
	char *version = strchr(symbol, '@');
	if (version && version != symbol)
		*version = '\0';
	for (char *dot; (dot = strrchr(symbol, '.')) && dot != symbol && is_clone_word(dot + 1);)
		*dot = '\0';
}

bool name_is_mangled(const char *symbol)
{
	return strncmp(symbol, "_Z", 2) == 0 || strncmp(symbol, "_R", 2) == 0;
}

struct demangling {
	struct buffer text;
	jmp_buf full;
};

/* Back-references let a short symbol stand for a name of exponential length. */
static void collect(const char *piece, size_t size, void *context)
{
	struct demangling *result = context;
	buffer_put(&result->text, piece, size);
	if (result->text.size > DEMANGLED_BYTES_MAX)
		longjmp(result->full, 1);
}

/* Rust comes first, as its legacy symbols are valid C++ ones. */
static bool demangle(const char *symbol, int options, struct demangling *result)
{
	if (setjmp(result->full)) {
		buffer_printf(&result->text, "...");
		return true;
	}
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, collect, result))
		return true;
	result->text.size = 0;
	return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, collect, result);
}

static char *spell(const char *symbol, int options)
{
	struct buffer bare = { 0 };
	struct demangling result = { 0 };
	buffer_put(&bare, symbol, strlen(symbol) + 1);
	char *name = (char *)bare.data;
	cut_suffixes(name);
	bool demangled = name_is_mangled(name) && strlen(name) <= MANGLED_BYTES_MAX &&
			 demangle(name, options, &result);
	buffer_free(demangled ? &bare : &result.text);
	return demangled ? (char *)buffer_text(&result.text) : name;
}

char *name_readable(const char *symbol)
{
	return spell(symbol, DMGL_NO_OPTS);
}

char *name_with_parameters(const char *symbol)
{
	return spell(symbol, DMGL_PARAMS | DMGL_ANSI);
}

int name_compare_aliases(const char *a, const char *b)
{
	int order = COMPARE(strspn(a, "_"), strspn(b, "_"));
	return order ? order : COMPARE(strcspn(a, "@"), strcspn(b, "@"));
}
