#include "cli/parser.h"

#include <stdio.h>

#include "base/spelling.h"
#include "cli/flags.h"
#include "cli/page.h"

extern const cli_command study_command, diagnostics_command, info_command, provenance_command,
    verify_command, report_command;

const cli_command *const all_commands[] = {
    &study_command,  &diagnostics_command, &info_command, &provenance_command,
    &verify_command, &report_command,      NULL,
};

typedef struct {
    command_line *line;
    char **next;         /* the words that remain, up to NULL */
    const char *subject; /* the command or the latest stage; NULL before the first */
    flag_list run_flags;
    flag_list stage_flags; /* or a recipe's own */
    word_list run_words;   /* the run's flags, as they were typed */
    cv_error *error;
} line_parser;

static unsigned scope_of(const command_line *line) {
    return line->command ? line->command->scope : FOR_CHAIN;
}

static cv_status refuse_unknown_name(line_parser *parser, const char *word) {
    const char *kind = parser->subject ? "stage" : "command";
    cv_spelling_guess guess = {.typed = word};
    for (int i = 0; cv_stages[i]; i++)
        cv_consider_spelling(&guess, cv_stages[i]->name);
    for (int i = 0; !parser->subject && all_commands[i]; i++)
        cv_consider_spelling(&guess, all_commands[i]->name);
    if (guess.best)
        return cv_fail(parser->error, CV_USAGE, "'%s' is not a %s; did you mean '%s'?", word, kind,
                       guess.best);
    return cv_fail(parser->error, CV_USAGE, "'%s' is not a %s; 'cudaverse --help' lists them", word,
                   kind);
}

/* The first stage that has this flag, or NULL. */
static const cv_stage *find_stage_with(const char *name, cv_error *error) {
    const cv_stage *const *stage = cv_stages;
    cv_request trial;
    flag_list flags;
    cv_request_init(&trial, error);
    while (*stage && !add_stage_with_flags(&trial, *stage, &flags, error) &&
           !find_flag(&flags, name))
        stage++;
    cv_request_free(&trial);
    return *stage;
}

static cv_status refuse_unknown_flag(line_parser *parser, const char *name) {
    const char *subject = parser->subject ? parser->subject : "cudaverse";
    const cv_stage *taker =
        scope_of(parser->line) == FOR_CHAIN ? find_stage_with(name, parser->error) : NULL;
    if (taker && parser->line->command)
        return cv_fail(parser->error, CV_USAGE,
                       "%s has no option %s; add it to the chain that --dry-run prints, after a "
                       "stage that takes it, such as %s",
                       subject, name, taker->name);
    if (taker)
        return cv_fail(parser->error, CV_USAGE,
                       "%s has no option %s; put it after the stage that takes it, such as %s",
                       subject, name, taker->name);
    cv_spelling_guess guess = {.typed = name};
    for (int i = 0; i < parser->stage_flags.count; i++)
        cv_consider_spelling(&guess, parser->stage_flags.flags[i].name);
    for (int i = 0; i < parser->run_flags.count; i++)
        if (parser->run_flags.flags[i].scope & scope_of(parser->line))
            cv_consider_spelling(&guess, parser->run_flags.flags[i].name);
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
        if (flag->scope & scope_of(parser->line) && strcmp(flag->name, name) == 0)
            return flag;
    return find_flag(list, name);
}

static cv_status parse_flag(line_parser *parser, const char *word) {
    char name[2 * MAX_FLAG_LENGTH];
    int length = (int)strcspn(word, "=");
    const char *text = word[length] ? word + length + 1 : NULL;
    snprintf(name, sizeof name, "%.*s", length, word);
    cli_flag *flag = find_flag(&parser->stage_flags, name);
    const bool is_for_run = !flag;
    if (is_for_run)
        flag = find_run_flag(parser, strcmp(name, "-h") == 0 ? "--help" : name);
    const bool is_misplaced = flag && is_for_run && scope_of(parser->line) == FOR_CHAIN &&
                              parser->subject && !(flag->scope & FOR_CHAIN) &&
                              find_stage_with(name, parser->error);
    if (!flag || is_misplaced)
        return refuse_unknown_flag(parser, name);

    if (is_for_run)
        add_word(&parser->run_words, word);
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
        if (is_for_run)
            add_word(&parser->run_words, text);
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
    const cv_stage *stage = cv_find_stage(name);
    if (!stage)
        return refuse_unknown_name(parser, name);
    parser->subject = name;
    return add_stage_with_flags(parser->line->request, stage, &parser->stage_flags, parser->error);
}

static const cli_command *find_command(const char *name) {
    const cli_command *const *command = all_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static cv_status add_operand(line_parser *parser, const char *word) {
    if (strcmp(word, "then") == 0)
        return cv_fail(parser->error, CV_USAGE,
                       "%s is a whole chain, which 'then' cannot follow; add to the one that "
                       "--dry-run prints, or go on from its result",
                       parser->subject);
    add_word(&parser->line->operands, word);
    return parser->error->status;
}

static cv_status parse_word(line_parser *parser, const char *word) {
    command_line *line = parser->line;
    cv_request *request = line->request;
    if (is_flag(word))
        return parse_flag(parser, word);
    if (!parser->subject) {
        line->command = find_command(word);
        if (line->command)
            parser->subject = word;
        else if (strcmp(word, "help") == 0)
            line->help = true;
        else
            return begin_stage(parser, word);
        if (line->command && line->command->list_flags)
            line->command->list_flags(line, &parser->stage_flags);
        return parser->error->status;
    }
    if (line->command && line->command->expand)
        return add_operand(parser, word);
    if (!line->command && strcmp(word, "then") == 0) {
        if (!*parser->next || is_flag(*parser->next))
            return cv_fail(parser->error, CV_USAGE,
                           "no stage follows 'then' after %s; name one or drop it",
                           parser->subject);
        return begin_stage(parser, *parser->next++);
    }
    if (!request->input.path && (!line->command || line->command->operand))
        return cv_add_input(request, word, parser->error);
    if (!line->command && cv_find_stage(word))
        return cv_fail(parser->error, CV_USAGE, "'%s' follows %s without 'then'; write 'then %s'",
                       word, parser->subject, word);
    if (!line->command && request->call_count == 1 && request->calls[0].stage->stacks_inputs)
        return cv_add_input(request, word, parser->error);
    return cv_fail(parser->error, CV_USAGE,
                   "'%s' is one word too many for %s; see 'cudaverse %s --help'", word,
                   parser->subject, parser->subject);
}

static cv_status check_line(line_parser *parser) {
    command_line *line = parser->line;
    cv_request *request = line->request;
    const cli_command *command = line->command;
    cv_error *error = parser->error;
    if (!parser->subject)
        return cv_fail(error, CV_USAGE, "no command is given; 'cudaverse --help' lists them");
    const char *name = command ? command->name : request->calls[0].stage->name;
    for (int i = 0; i < parser->run_flags.count; i++) {
        const cli_flag *flag = &parser->run_flags.flags[i];
        if (flag->text && !(flag->scope & scope_of(line)))
            return cv_fail(error, CV_USAGE, "%s does not apply to %s; drop it", flag->name, name);
    }
    const char *operand = command ? command->operand : "INPUT";
    if (operand && !request->input.path && !line->operands.count &&
        (command || !request->calls[0].stage->stacks_inputs))
        return cv_fail(error, CV_USAGE, "%s has no file to read; write 'cudaverse %s %s'", name,
                       name, operand);
    return CV_OK;
}

/* The run's flags have been applied already, so only the stages are parsed. */
static cv_status expand_recipe(line_parser *parser) {
    command_line *line = parser->line;
    const word_list stages = line->command->expand(line);
    word_list whole = {stages.arena, .count = 0};
    add_word(&whole, line->request->command[0]);
    for (int i = 0; i < stages.count; i++)
        add_word(&whole, stages.items[i]);
    for (int i = 0; i < parser->run_words.count; i++)
        add_word(&whole, parser->run_words.items[i]);
    line->request->expansion = whole.items;
    line->command = NULL;
    parser->subject = NULL;
    parser->stage_flags.count = 0;
    for (parser->next = stages.items; !parser->error->status && *parser->next;)
        parse_word(parser, *parser->next++);
    return parser->error->status;
}

static cv_status plan_chain(const command_line *line, cv_error *error) {
    cv_request *request = line->request;
    if (line->page_path && !result_behind_page(request))
        return cv_fail(error, CV_USAGE,
                       "-o is '%s', but a page is made from a result; add -o NAME.h5 or "
                       "-o NAME.h5ad",
                       line->page_path);
    request->returns_dataset = line->is_dry_run; /* which needs no output */
    return cv_plan(request, error);
}

static cv_status parse_recorded(char **words, cv_request *request, cv_error *error) {
    return parse_command_line(words, &(command_line){.request = request}, error);
}

cv_status parse_command_line(char **words, command_line *line, cv_error *error) {
    cv_arena *arena = &line->request->arena;
    arena->error = error;
    line_parser parser = {line, words + 1, .run_words.arena = arena, .error = error};
    line->operands.arena = line->warnings.arena = arena;
    line->request->command = words;
    line->request->parse = parse_recorded;
    list_run_flags(line, &parser.run_flags);
    while (*parser.next && !line->version && !(line->help && parser.subject))
        if (parse_word(&parser, *parser.next++))
            return error->status;
    if (line->help || line->version || check_line(&parser) ||
        (line->command && (!line->command->expand || expand_recipe(&parser))))
        return error->status;
    return plan_chain(line, error);
}
