// The models folder when no setting names one: ./models, or the one that `make install` fills.
#pragma once

extern const char default_models[];
