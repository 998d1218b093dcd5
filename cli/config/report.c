#include "cli/config/report.h"

#include "cli/output/output.h"

void config_report(const struct strlist *errors, const struct strlist *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        output_warning("%s", warnings->items[i]);
    for (size_t i = 0; i < errors->count; i++)
        output_error("%s", errors->items[i]);
}

json_t *config_load_and_report(const struct config_request *request)
{
    AUTO_STRLIST struct strlist errors = {0}, warnings = {0};
    json_t *specs = config_file_load(request, &errors, &warnings);
    config_report(&errors, &warnings);
    return specs;
}
