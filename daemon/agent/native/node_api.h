/* The few Node-API calls that the agent uses. Their ABI is stable, so no Node is needed to build.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <uv.h>

typedef struct napi_env_opaque *napi_env;
typedef struct napi_value_opaque *napi_value;
typedef struct napi_ref_opaque *napi_ref;
typedef struct napi_scope_opaque *napi_handle_scope;
typedef struct napi_info_opaque *napi_callback_info;
typedef napi_value (*napi_callback)(napi_env env, napi_callback_info info);

/* Each returns 0 on success. */
int napi_get_cb_info(napi_env env, napi_callback_info info, size_t *count, napi_value *arguments,
                     napi_value *receiver, void **data);
int napi_get_value_int32(napi_env env, napi_value value, int32_t *result);
int napi_get_value_bool(napi_env env, napi_value value, bool *result);
int napi_get_boolean(napi_env env, bool value, napi_value *result);
int napi_get_global(napi_env env, napi_value *result);
int napi_create_int32(napi_env env, int32_t value, napi_value *result);
int napi_create_array(napi_env env, napi_value *result);
int napi_get_array_length(napi_env env, napi_value array, uint32_t *result);
int napi_get_element(napi_env env, napi_value array, uint32_t index, napi_value *result);
int napi_set_element(napi_env env, napi_value array, uint32_t index, napi_value value);
int napi_create_function(napi_env env, const char *name, size_t length, napi_callback function,
                         void *data, napi_value *result);
int napi_set_named_property(napi_env env, napi_value object, const char *name, napi_value value);
int napi_create_reference(napi_env env, napi_value value, uint32_t count, napi_ref *result);
int napi_get_reference_value(napi_env env, napi_ref reference, napi_value *result);
int napi_open_handle_scope(napi_env env, napi_handle_scope *result);
int napi_close_handle_scope(napi_env env, napi_handle_scope scope);
int napi_make_callback(napi_env env, void *context, napi_value receiver, napi_value function,
                       size_t count, const napi_value *arguments, napi_value *result);
int napi_is_exception_pending(napi_env env, bool *result);
int napi_get_and_clear_last_exception(napi_env env, napi_value *result);
int napi_fatal_exception(napi_env env, napi_value error);
int napi_throw_error(napi_env env, const char *code, const char *message);
int napi_add_env_cleanup_hook(napi_env env, void (*hook)(void *data), void *data);
int napi_get_uv_event_loop(napi_env env, uv_loop_t **loop);

napi_value napi_register_module_v1(napi_env env, napi_value exports);
