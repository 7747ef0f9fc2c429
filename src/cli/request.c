/* The grammar: COMMAND [FILE], or STAGE INPUT [then STAGE]..., with flags in between. */
#include "cli/request.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/calls.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/outputs.h"
#include "cli/process.h"
#include "cli/spelling.h"

typedef struct {
    cli_request *request;
    char **next;         /* the words that remain, up to NULL */
    const char *subject; /* the command or the latest stage; NULL before the first */
    flag_list run_flags;
    flag_list stage_flags;
    cv_error *error;
} line_parser;

static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] && word[1] != '.' && !isdigit((unsigned char)word[1]);
}

static unsigned scope_of(const cli_request *request) {
    return request->command ? request->command->scope : FOR_CHAIN;
}

static cv_status refuse_unknown_name(line_parser *parser, const char *word) {
    const char *kind = parser->subject ? "stage" : "command";
    spelling_guess guess = {.typed = word};
    for (int i = 0; all_stages[i]; i++)
        consider_spelling(&guess, all_stages[i]->name);
    for (int i = 0; !parser->subject && all_commands[i]; i++)
        consider_spelling(&guess, all_commands[i]->name);
    if (guess.best)
        return cv_fail(parser->error, CV_USAGE, "'%s' is not a %s; did you mean '%s'?", word, kind,
                       guess.best);
    return cv_fail(parser->error, CV_USAGE, "'%s' is not a %s; 'cudaverse --help' lists them", word,
                   kind);
}

static cv_status refuse_unknown_flag(line_parser *parser, const char *name) {
    const char *subject = parser->subject ? parser->subject : "cudaverse";
    for (int i = 0; !parser->request->command && all_stages[i]; i++) {
        flag_list flags;
        list_stage_flags(&(stage_call){.stage = all_stages[i]}, &flags);
        if (find_flag(&flags, name))
            return cv_fail(parser->error, CV_USAGE,
                           "%s has no option %s; put it after the stage that takes it, such as %s",
                           subject, name, all_stages[i]->name);
    }
    spelling_guess guess = {.typed = name};
    for (int i = 0; i < parser->stage_flags.count; i++)
        consider_spelling(&guess, parser->stage_flags.flags[i].name);
    for (int i = 0; i < parser->run_flags.count; i++)
        if (parser->run_flags.flags[i].scope & scope_of(parser->request))
            consider_spelling(&guess, parser->run_flags.flags[i].name);
    if (guess.best)
        return cv_fail(parser->error, CV_USAGE, "%s has no option %s; did you mean %s?", subject,
                       name, guess.best);
    return cv_fail(parser->error, CV_USAGE, "%s has no option %s; '%s%s --help' lists its options",
                   subject, name, parser->subject ? "cudaverse " : "", subject);
}

/* Of two flags with one name, the command gets its own. */
static cli_flag *find_run_flag(line_parser *parser, const char *name) {
    flag_list *list = &parser->run_flags;
    for (cli_flag *flag = list->flags; flag < list->flags + list->count; flag++)
        if (flag->scope & scope_of(parser->request) && strcmp(flag->name, name) == 0)
            return flag;
    return find_flag(list, name);
}

static cv_status parse_flag(line_parser *parser, const char *word) {
    char name[2 * MAX_FLAG_LENGTH];
    int length = (int)strcspn(word, "=");
    const char *text = word[length] ? word + length + 1 : NULL;
    snprintf(name, sizeof name, "%.*s", length, word);
    cli_flag *flag = find_flag(&parser->stage_flags, name);
    if (!flag)
        flag = find_run_flag(parser, strcmp(name, "-h") == 0 ? "--help" : name);
    if (!flag)
        return refuse_unknown_flag(parser, name);

    if (!flag->argument) {
        if (text)
            return cv_fail(parser->error, CV_USAGE, "%s takes no value; drop '=%s'", name, text);
        text = "";
    } else if (!text) {
        text = *parser->next;
        if (!text || is_flag(text) || strcmp(text, "then") == 0)
            return cv_fail(parser->error, CV_USAGE, "%s has no value; write %s %s", name, name,
                           flag->argument);
        parser->next++;
    }
    if (flag->text && !flag->repeats && strcmp(flag->text, text) != 0)
        return cv_fail(parser->error, CV_USAGE, "%s is given twice, as '%s' and as '%s'; keep one",
                       name, flag->text, text);
    flag->text = text;
    if (flag->given)
        *flag->given = true;
    return flag->set ? flag->set(flag, text, parser->error) : CV_OK;
}

static cv_status begin_stage(line_parser *parser, const char *name) {
    const cv_stage *stage = find_stage(name);
    if (!stage)
        return refuse_unknown_name(parser, name);
    stage_call *call = &parser->request->calls[parser->request->call_count++];
    call->stage = stage;
    parser->subject = name;
    list_stage_flags(call, &parser->stage_flags);
    return CV_OK;
}

static cv_status parse_word(line_parser *parser, const char *word) {
    cli_request *request = parser->request;
    if (is_flag(word))
        return parse_flag(parser, word);
    if (!parser->subject) {
        request->command = find_command(word);
        if (request->command)
            parser->subject = word;
        else if (strcmp(word, "help") == 0)
            request->help = true;
        else
            return begin_stage(parser, word);
        return CV_OK;
    }
    if (!request->command && strcmp(word, "then") == 0) {
        if (!*parser->next || is_flag(*parser->next))
            return cv_fail(parser->error, CV_USAGE,
                           "no stage follows 'then' after %s; name one or drop it",
                           parser->subject);
        return begin_stage(parser, *parser->next++);
    }
    if (!request->input.path && (!request->command || request->command->operand)) {
        request->input.path = word;
        return CV_OK;
    }
    if (!request->command && find_stage(word))
        return cv_fail(parser->error, CV_USAGE, "'%s' follows %s without 'then'; write 'then %s'",
                       word, parser->subject, word);
    return cv_fail(parser->error, CV_USAGE,
                   "'%s' is one word too many for %s; see 'cudaverse %s --help'", word,
                   parser->subject, parser->subject);
}

static cv_status check_line(line_parser *parser) {
    cli_request *request = parser->request;
    const cli_command *command = request->command;
    cv_error *error = parser->error;
    if (!parser->subject)
        return cv_fail(error, CV_USAGE, "no command is given; 'cudaverse --help' lists them");
    const char *name = command ? command->name : request->calls[0].stage->name;
    for (int i = 0; i < parser->run_flags.count; i++) {
        const cli_flag *flag = &parser->run_flags.flags[i];
        if (flag->text && !(flag->scope & scope_of(request)))
            return cv_fail(error, CV_USAGE, "%s does not apply to %s; drop it", flag->name, name);
    }
    const char *operand = command ? command->operand : "INPUT";
    if (operand && !request->input.path)
        return cv_fail(error, CV_USAGE, "%s has no file to read; write 'cudaverse %s %s'", name,
                       name, operand);
    if (command || check_calls(request, error))
        return error->status;
    return settle_outputs(request, error);
}

cv_status parse_request(int word_count, char **words, cli_request *request, cv_error *error) {
    *request = (cli_request){.words = words};
    request->calls = allocate_zeroed(word_count * sizeof *request->calls);
    request->outputs.items = allocate_zeroed(word_count * sizeof *request->outputs.items);
    line_parser parser = {.request = request, .next = words + 1, .error = error};
    list_run_flags(request, &parser.run_flags);
    while (*parser.next && !request->version && !(request->help && parser.subject))
        if (parse_word(&parser, *parser.next++))
            return error->status;
    return request->help || request->version ? CV_OK : check_line(&parser);
}

void free_request(cli_request *request) {
    free(request->calls);
    free(request->default_provenance);
    free(request->outputs.items);
    free(request->files);
}
