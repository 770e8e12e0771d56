#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/render/terminal_private.h"
#include "app/text/text.h"
#include "traffic/base/memory.h"

/* The caller frees it. */
__attribute__((format(printf, 1, 0))) static char *formatted(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

void terminal_text(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted(format, arguments);
    va_end(arguments);
    const bool ends_line = format[strlen(format) - 1] == '\n';
    text[strlen(text) - ends_line] = '\0';
    text_write(stream, text);
    fputs(ends_line ? "\n" : "", stream);
    free(text);
}

void terminal_folded(FILE *stream, int indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted(format, arguments);
    va_end(arguments);
    text_write_paragraph(stream, indent, text);
    free(text);
}

void terminal_verdict(FILE *stream, const struct result *result)
{
    static const int colours[] = {[VERDICT_PASS] = 32,
                                  [VERDICT_UNSUPPORTED] = 33,
                                  [VERDICT_INCONCLUSIVE] = 33,
                                  [VERDICT_FAIL] = 31};
    if (isatty(fileno(stream)) && !getenv("NO_COLOR") && !result_is_measured(result))
        fprintf(stream, "\033[1;%dm%s\033[0m", colours[result->verdict],
                result_outcome_word(result));
    else
        fputs(result_outcome_word(result), stream);
}
