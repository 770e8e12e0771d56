#include "app/host/pci_names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_BYTES = 512
};

/* A vendor's line is "8086  Name", and those of its devices follow, each after a tab. */
void pci_names_model(const struct pci_device *card, char *text, size_t size)
{
    FILE *list = fopen(host_path("/usr/share/misc/pci.ids").text, "re");
    if (!list)
        list = fopen(host_path("/usr/share/hwdata/pci.ids").text, "re");
    if (!list)
        return;
    char vendor[8];
    char model[8];
    char line[LINE_BYTES];
    bool in_vendor = false;
    snprintf(vendor, sizeof(vendor), "%04x  ", card->vendor);
    snprintf(model, sizeof(model), "\t%04x  ", card->model);
    while (text[0] == '\0' && fgets(line, sizeof(line), list)) {
        line[strcspn(line, "\n")] = '\0';
        if (line[0] != '\t' && line[0] != '#')
            in_vendor = strncmp(line, vendor, strlen(vendor)) == 0;
        if (in_vendor && strncmp(line, model, strlen(model)) == 0)
            text_append(text, size, "%s", line + strlen(model));
    }
    fclose(list);
}

/* Each line is "alias PATTERN MODULE". */
void pci_names_module(const struct pci_device *card, char *text, size_t size)
{
    const struct host_text release = host_first_line(host_path("/proc/sys/kernel/osrelease"));
    const struct host_text alias = host_first_line(pci_path(card->address, "modalias"));
    FILE *list = fopen(host_path("/lib/modules/%s/modules.alias", release.text).text, "re");
    if (!list)
        return;
    char line[LINE_BYTES];
    while (text[0] == '\0' && fgets(line, sizeof(line), list)) {
        char *rest = line;
        strsep(&rest, " ");
        const char *pattern = strsep(&rest, " ");
        if (rest && strncmp(pattern, "pci:", strlen("pci:")) == 0 &&
            fnmatch(pattern, alias.text, 0) == 0)
            text_append(text, size, "%s", strsep(&rest, "\n"));
    }
    fclose(list);
}
