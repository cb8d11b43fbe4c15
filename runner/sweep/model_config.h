/* Reads a layer's shape from a Hugging Face config.json. Such a file leaves out whatever equals its
 * family's default, and never says whether the MLP has a gate. */
#pragma once

#include "runner/config/document.h"
#include "runner/sweep/transformer.h"

bool model_config_read(const ConfigFile *document, Transformer *model, GError **error);
