/* pmd as a service: it starts the stored apps at boot and keeps the service manager informed. */
#pragma once

/* Applies the INI files in `apps_folder`, unless it is NULL, and starts the stored apps. */
void service_boot(const char *apps_folder);
/* For a daemon that has taken over. */
void service_announce_ready(void);
void service_note_change(void);
