// Saved scenes: a header, the materials and the faces, as they lie in a little-endian host's
// memory.
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "mesh.h"

#define MAGIC "HDSCENE"
enum { VERSION = 1 };

typedef struct {
    char magic[sizeof MAGIC];
    uint32_t version, face_count, material_count, has_sky;
    View view;
    uint64_t checksum; // of everything else in the file
} Header;

static uint64_t checksum_of(const Header *header, const Mesh *mesh) {
    uint64_t sum = XXH3_64bits(header, offsetof(Header, checksum));
    sum = XXH3_64bits_withSeed(mesh->materials, mesh->material_count * sizeof(Material), sum);
    return XXH3_64bits_withSeed(mesh->faces, mesh->face_count * sizeof(Face), sum);
}

void mesh_save(const Mesh *mesh, const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > 0 && !is_mesh_file(path))
        die("%s exists and is not a saved scene, so it is left as it is", path);
    Header header = {MAGIC,      VERSION, mesh->face_count, mesh->material_count, mesh->has_sky,
                     mesh->view, 0};
    header.checksum = checksum_of(&header, mesh);
    Output output = output_open(path);
    fwrite(&header, sizeof header, 1, output.file);
    fwrite(mesh->materials, sizeof(Material), mesh->material_count, output.file);
    fwrite(mesh->faces, sizeof(Face), mesh->face_count, output.file);
    output_close(output, !ferror(output.file));
}

static FILE *open_scene(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) die("cannot read %s: %s", path, strerror(errno));
    return file;
}

bool is_mesh_file(const char *path) {
    FILE *file = open_scene(path);
    char magic[sizeof MAGIC] = "";
    if (fread(magic, sizeof magic, 1, file) != 1 && ferror(file))
        die("cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return memcmp(magic, MAGIC, sizeof magic) == 0;
}

static bool indices_are_valid(const Mesh *mesh) {
    for (uint32_t i = 0; i < mesh->face_count; i++)
        if (mesh->faces[i].material >= mesh->material_count) return false;
    return mesh->face_count <= MAX_TRIANGLES;
}

Mesh mesh_load(const char *path) {
    FILE *file = open_scene(path);
    Header header;
    struct stat status;
    if (fread(&header, sizeof header, 1, file) != 1 || fstat(fileno(file), &status) != 0)
        die("%s is cut short", path);
    if (header.version != VERSION)
        die("%s is a scene of version %u, and this program reads version %d", path, header.version,
            VERSION);
    size_t size =
        sizeof header + header.material_count * sizeof(Material) + header.face_count * sizeof(Face);
    if ((size_t)status.st_size < size) die("%s is cut short", path);

    Mesh mesh = {.faces = resize(NULL, header.face_count, sizeof(Face)),
                 .materials = resize(NULL, header.material_count, sizeof(Material)),
                 .face_capacity = header.face_count,
                 .has_sky = header.has_sky,
                 .view = header.view};
    mesh.material_count =
        (uint32_t)fread(mesh.materials, sizeof(Material), header.material_count, file);
    mesh.face_count = (uint32_t)fread(mesh.faces, sizeof(Face), header.face_count, file);
    fclose(file);
    if (checksum_of(&header, &mesh) != header.checksum || !indices_are_valid(&mesh))
        die("%s is damaged", path);
    return mesh;
}
