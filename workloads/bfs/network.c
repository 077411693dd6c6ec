#include "network.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "../common/random.h"

// Both ends of each edge, side by side.
typedef struct {
    uint32_t *ends;
    size_t count, room;
    uint32_t vertex_count;
} Edges;

static void add_end(Edges *edges, uint32_t vertex) {
    if (edges->count == INT32_MAX) die("the graph has too many edges");
    if (edges->count == edges->room) {
        edges->room = 2 * edges->room + 64;
        edges->ends = resize(edges->ends, edges->room, sizeof *edges->ends);
    }
    edges->ends[edges->count++] = vertex;
    if (vertex >= edges->vertex_count) edges->vertex_count = vertex + 1;
}

static Network network_of(Edges edges) {
    size_t places = (size_t)edges.vertex_count + 1;
    uint32_t *starts = memset(resize(NULL, places, sizeof *starts), 0, places * sizeof *starts);
    uint32_t *neighbours = resize(NULL, edges.count + 1, sizeof *neighbours);
    for (size_t i = 0; i < edges.count; i++) starts[edges.ends[i]]++;
    for (size_t vertex = 1; vertex < places; vertex++) starts[vertex] += starts[vertex - 1];
    for (size_t i = 0; i < edges.count; i++)
        neighbours[--starts[edges.ends[i]]] = edges.ends[i ^ 1];
    free(edges.ends);
    return (Network){edges.vertex_count, starts, neighbours};
}

Network network_generate(uint32_t vertex_count, uint32_t links) {
    Edges edges = {.vertex_count = vertex_count};
    Random random = 1;
    for (uint32_t vertex = 1; vertex < vertex_count; vertex++) {
        size_t earlier = edges.count;
        for (uint32_t i = 0; i < links; i++) {
            add_end(&edges, earlier ? edges.ends[random_bits(&random) % earlier] : 0);
            add_end(&edges, vertex);
        }
    }
    return network_of(edges);
}

typedef struct {
    const char *path;
    char *rest; // of the line
    size_t line;
    bool is_matrix, has_size;
    unsigned long entries; // that a matrix says it has
    Edges edges;
} Reader;

static unsigned long read_number(Reader *reader, unsigned long least, unsigned long most) {
    char *text = reader->rest + strspn(reader->rest, " \t,;\"");
    unsigned long number = strtoul(text, &reader->rest, 10);
    if (!isdigit((unsigned char)*text) || !strchr(" \t,;\"", *reader->rest) || number < least ||
        number > most)
        die("%s:%zu: expected a whole number from %lu to %lu", reader->path, reader->line, least,
            most);
    return number;
}

// A weight after the two vertices is passed over.
static void read_line(Reader *reader) {
    static const char banner[] = "%%MatrixMarket";
    Edges *edges = &reader->edges;
    reader->rest += strspn(reader->rest, " \t,;\"");
    if (reader->line == 1 && strncasecmp(reader->rest, banner, strlen(banner)) == 0) {
        for (char *letter = reader->rest; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        if (!strstr(reader->rest, "coordinate"))
            die("%s:1: only a matrix in coordinate format is a graph", reader->path);
        reader->is_matrix = true;
    }
    if (strchr("#%", *reader->rest)) return;
    // A spreadsheet's first row names the columns.
    if (reader->line == 1 && isalpha((unsigned char)*reader->rest)) return;
    if (reader->is_matrix && !reader->has_size) {
        edges->vertex_count = (uint32_t)read_number(reader, 1, MOST_VERTICES);
        if (read_number(reader, 1, MOST_VERTICES) != edges->vertex_count)
            die("%s:%zu: only a square matrix is a graph", reader->path, reader->line);
        reader->entries = read_number(reader, 0, INT32_MAX);
        reader->has_size = true;
        return;
    }
    uint32_t first = reader->is_matrix,
             last = reader->is_matrix ? edges->vertex_count : MOST_VERTICES - 1;
    for (int end = 0; end < 2; end++)
        add_end(edges, (uint32_t)read_number(reader, first, last) - first);
}

Network network_read(const char *path) {
    Reader reader = {.path = path};
    FILE *file = fopen(path, "r");
    char *text = NULL;
    for (size_t room = 0; file && getline(&text, &room, file) >= 0;) {
        bool has_mark = reader.line == 0 && strncmp(text, "\xef\xbb\xbf", 3) == 0;
        char *lines = text + (has_mark ? 3 : 0);
        do { // a carriage return alone also ends a line
            reader.line++;
            reader.rest = strsep(&lines, "\r\n");
            read_line(&reader);
        } while (lines && *lines && *lines != '\n');
    }
    if (!file || ferror(file)) die("cannot read %s: %s", path, strerror(errno));
    free(text);
    fclose(file);
    if (!reader.edges.vertex_count) die("%s holds no graph", path);
    if (reader.is_matrix && reader.entries != reader.edges.count / 2)
        die("%s has %zu entries, and says that it has %lu", path, reader.edges.count / 2,
            reader.entries);
    return network_of(reader.edges);
}

uint32_t *network_search(const Network *network, uint32_t source) {
    uint32_t *distances = resize(NULL, network->vertex_count, sizeof *distances);
    uint32_t *order = resize(NULL, network->vertex_count, sizeof *order), count = 1;
    for (uint32_t vertex = 0; vertex < network->vertex_count; vertex++)
        distances[vertex] = UNREACHED;
    distances[order[0] = source] = 0;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t edge = network->starts[order[i]]; edge < network->starts[order[i] + 1];
             edge++) {
            uint32_t neighbour = network->neighbours[edge];
            if (distances[neighbour] != UNREACHED) continue;
            distances[neighbour] = distances[order[i]] + 1;
            order[count++] = neighbour;
        }
    }
    free(order);
    return distances;
}
