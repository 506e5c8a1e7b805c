// Usage: who MODELS PHOTO PORTRAIT...
// For each face in PHOTO, prints the portrait that shows the same person, or "unknown".
#include <faced.h>
#include <stdio.h>

int main(int argc, char **argv) {
    FacedError error = {.message = "Usage: who MODELS PHOTO PORTRAIT..."};
    FacedCollection *people = argc > 3 ? faced_collection_for_photos(argv[1], NULL, &error) : NULL;
    bool ok = people != NULL;
    for (int i = 3; ok && i < argc; i++)
        ok =
            faced_collection_enroll(people, argv[i], &(FacedSource){.path = argv[i]}, NULL, &error);

    FacedFace faces[10];
    const FacedSource photo = {.path = ok ? argv[2] : NULL};
    const int count = ok ? faced_collection_identify(people, &photo, faces, 10, &error) : -1;
    for (int i = 0; i < count; i++)
        puts(faces[i].name ? faces[i].name : "unknown");
    if (count < 0)
        fprintf(stderr, "%s\n", error.message);
    faced_collection_free(people);
    return count < 0;
}
