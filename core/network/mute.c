// std::cerr.clear(muted ? badbit : goodbit), by the names that libstdc++'s stable ABI gives them.
// Redirecting the descriptor instead would lose what other threads write meanwhile.
#include "core/network/mute.h"

#include <dlfcn.h>

void faced_mute_cerr(bool muted) {
    enum { GOODBIT, BADBIT };
    void **cerr = dlsym(RTLD_DEFAULT, "_ZSt4cerr");
    void (*clear)(void *ios, int state) =
        dlsym(RTLD_DEFAULT, "_ZNSt9basic_iosIcSt11char_traitsIcEE5clearESt12_Ios_Iostate");
    // An ostream is a pointer to its virtual table, and then its basic_ios.
    if (cerr && clear)
        clear(cerr + 1, muted ? BADBIT : GOODBIT);
}
