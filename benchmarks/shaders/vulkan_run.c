// Runs one shader on the first Vulkan device, and prints the device and the best time in seconds.
//
//   vulkan_run REPEATS draw VERTEX.spv FRAGMENT.spv WIDTH HEIGHT OUT.rgba [mesh FILE] [BINDING...]
//   vulkan_run REPEATS dispatch COMPUTE.spv X Y Z [BINDING...]
//
// A mesh has a position, a normal and texture coordinates for each corner of each triangle, and is
// drawn with a depth test. Without one, three vertices are drawn.
// A binding is `uniform FILE`, `storage FILE` (which is written back), or `texture FILE SIDE`
// (RGBA bytes; it repeats, and is filtered within and between levels). Objects live until exit.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define INFO(type, tag, ...) &(type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__}
#define CHECK(call) ((call) < 0 ? fail(#call) : (void)0)
#define FORMAT VK_FORMAT_R8G8B8A8_UNORM
#define LAYOUT VK_IMAGE_LAYOUT_GENERAL
#define DEPTH_FORMAT VK_FORMAT_D32_SFLOAT
#define MAX_BINDINGS 8
#define VERTEX_BYTES 32

typedef struct {
    VkBuffer handle;
    void *bytes;
    size_t size;
    const char *saved_as;
} Buffer;

static VkPhysicalDevice gpu;
static VkDevice device;
static VkCommandBuffer commands;
static Buffer buffers[MAX_BINDINGS + 1];

static void fail(const char *what) {
    fprintf(stderr, "vulkan_run: failed: %s\n", what);
    exit(1);
}

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(gpu, &all);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (all.memoryTypes[type].propertyFlags & flags) != flags)
        if (++type == all.memoryTypeCount) fail("finding memory");
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size, .memoryTypeIndex = type), NULL, &memory));
    return memory;
}

static Buffer new_buffer(size_t size) {
    Buffer buffer = {.size = size};
    CHECK(vkCreateBuffer(device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_VERTEX_BUFFER_BIT),
        NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer.handle, &needs);
    VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(device, buffer.handle, memory, 0));
    CHECK(vkMapMemory(device, memory, 0, size, 0, &buffer.bytes));
    return buffer;
}

static Buffer read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) fail(path);
    Buffer buffer = new_buffer(ftell(file));
    rewind(file);
    if (fread(buffer.bytes, buffer.size, 1, file) != 1 || fclose(file)) fail(path);
    return buffer;
}

static void finish_earlier_commands(uint32_t images, const VkImageMemoryBarrier *image) {
    VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 1,
        INFO(VkMemoryBarrier, MEMORY_BARRIER, .srcAccessMask = any, .dstAccessMask = any), 0, NULL, images, image);
}

static VkImageView new_image(VkFormat format, VkExtent3D size, uint32_t levels, VkImage *image) {
    int is_depth = format == DEPTH_FORMAT;
    CHECK(vkCreateImage(device, INFO(VkImageCreateInfo, IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D,
        .format = format, .extent = size, .mipLevels = levels, .arrayLayers = 1, .samples = 1,
        .usage = is_depth ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT :
                 VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                 VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT), NULL, image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, *image, &needs);
    CHECK(vkBindImageMemory(device, *image, allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT), 0));
    VkImageSubresourceRange whole = {is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT, 0, levels, 0, 1};
    finish_earlier_commands(1, INFO(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .newLayout = LAYOUT,
        .image = *image, .subresourceRange = whole));
    VkImageView view;
    CHECK(vkCreateImageView(device, INFO(VkImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO, .image = *image,
        .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format, .subresourceRange = whole), NULL, &view));
    return view;
}

static VkImageSubresourceLayers level(uint32_t index) {
    return (VkImageSubresourceLayers){VK_IMAGE_ASPECT_COLOR_BIT, index, 0, 1};
}

static VkDescriptorImageInfo new_texture(Buffer texels, int side) {
    VkImage image;
    VkExtent3D size = {side, side, 1};
    VkDescriptorImageInfo texture = {.imageView = new_image(FORMAT, size, 32 - __builtin_clz(side), &image), .imageLayout = LAYOUT};
    vkCmdCopyBufferToImage(commands, texels.handle, image, LAYOUT, 1,
        &(VkBufferImageCopy){.imageSubresource = level(0), .imageExtent = size});
    for (int above = 0; side > 1; above++, side /= 2) {
        finish_earlier_commands(0, NULL);
        VkImageBlit halving = {level(above), {{0}, {side, side, 1}}, level(above + 1), {{0}, {side / 2, side / 2, 1}}};
        vkCmdBlitImage(commands, image, LAYOUT, image, LAYOUT, 1, &halving, VK_FILTER_LINEAR);
    }
    CHECK(vkCreateSampler(device, INFO(VkSamplerCreateInfo, SAMPLER_CREATE_INFO, .magFilter = VK_FILTER_LINEAR,
        .minFilter = VK_FILTER_LINEAR, .mipmapMode = VK_SAMPLER_MIPMAP_MODE_LINEAR, .maxLod = VK_LOD_CLAMP_NONE),
        NULL, &texture.sampler));
    return texture;
}

static VkPipelineLayout bind_all(char **words, VkPipelineBindPoint point) {
    VkDescriptorSetLayoutBinding bindings[MAX_BINDINGS];
    VkDescriptorPoolSize sizes[MAX_BINDINGS];
    VkDescriptorImageInfo textures[MAX_BINDINGS] = {0};
    uint32_t count = 0;
    for (; *words && count < MAX_BINDINGS; count++, words += 2) {
        VkDescriptorType type = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
        buffers[count] = read_file(words[1]);
        if (!strcmp(*words, "storage")) {
            type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
            buffers[count].saved_as = words[1];
        } else if (!strcmp(*words, "texture")) {
            type = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
            textures[count] = new_texture(buffers[count], atoi(words++[2]));
        }
        bindings[count] = (VkDescriptorSetLayoutBinding){count, type, 1, VK_SHADER_STAGE_ALL, NULL};
        sizes[count] = (VkDescriptorPoolSize){type, 1};
    }
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    CHECK(vkCreateDescriptorSetLayout(device, INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = count, .pBindings = bindings), NULL, &set_layout));
    CHECK(vkCreateDescriptorPool(device, INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO,
        .maxSets = 1, .poolSizeCount = count, .pPoolSizes = sizes), NULL, &pool));
    CHECK(vkAllocateDescriptorSets(device, INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO,
        .descriptorPool = pool, .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
    for (uint32_t at = 0; at < count; at++)
        vkUpdateDescriptorSets(device, 1, INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set,
            .dstBinding = at, .descriptorCount = 1, .descriptorType = sizes[at].type, .pImageInfo = &textures[at],
            .pBufferInfo = &(VkDescriptorBufferInfo){buffers[at].handle, 0, VK_WHOLE_SIZE}), 0, NULL);
    CHECK(vkCreatePipelineLayout(device, INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = 1, .pSetLayouts = &set_layout), NULL, &layout));
    vkCmdBindDescriptorSets(commands, point, layout, 0, 1, &set, 0, NULL);
    return layout;
}

static VkPipelineShaderStageCreateInfo stage(const char *path, VkShaderStageFlagBits kind) {
    Buffer code = read_file(path);
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO,
        .codeSize = code.size, .pCode = code.bytes), NULL, &module));
    return *INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = kind,
        .module = module, .pName = "main");
}

static void stamp(VkQueryPool times, uint32_t index) {
    finish_earlier_commands(0, NULL);
    vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, times, index);
}

static void dispatch(char **words, VkQueryPool times, int repeats) {
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, NULL, 1, INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
        .stage = stage(words[0], VK_SHADER_STAGE_COMPUTE_BIT),
        .layout = bind_all(words + 4, VK_PIPELINE_BIND_POINT_COMPUTE)), NULL, &pipeline));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    for (int done = 0; stamp(times, done), done < repeats; done++)
        vkCmdDispatch(commands, atoi(words[1]), atoi(words[2]), atoi(words[3]));
}

static void draw(char **words, VkQueryPool times, int repeats) {
    VkExtent3D size = {atoi(words[2]), atoi(words[3]), 1};
    VkRect2D area = {.extent = {size.width, size.height}};
    VkImage target, depths;
    VkImageView view = new_image(FORMAT, size, 1, &target), depth = new_image(DEPTH_FORMAT, size, 1, &depths);
    int has_mesh = words[5] && !strcmp(words[5], "mesh");
    Buffer mesh = has_mesh ? read_file(words[6]) : new_buffer(3 * VERTEX_BYTES);
    VkVertexInputAttributeDescription attributes[] = {{0, 0, VK_FORMAT_R32G32B32_SFLOAT, 0},
        {1, 0, VK_FORMAT_R32G32B32_SFLOAT, 12}, {2, 0, VK_FORMAT_R32G32_SFLOAT, 24}};
    VkPipelineShaderStageCreateInfo stages[] = {
        stage(words[0], VK_SHADER_STAGE_VERTEX_BIT), stage(words[1], VK_SHADER_STAGE_FRAGMENT_BIT)};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device, NULL, 1, INFO(VkGraphicsPipelineCreateInfo, GRAPHICS_PIPELINE_CREATE_INFO,
        .pNext = INFO(VkPipelineRenderingCreateInfo, PIPELINE_RENDERING_CREATE_INFO,
            .colorAttachmentCount = 1, .pColorAttachmentFormats = &(VkFormat){FORMAT},
            .depthAttachmentFormat = has_mesh ? DEPTH_FORMAT : VK_FORMAT_UNDEFINED),
        .stageCount = 2, .pStages = stages, .layout = bind_all(words + 5 + 2 * has_mesh, VK_PIPELINE_BIND_POINT_GRAPHICS),
        .pVertexInputState = INFO(VkPipelineVertexInputStateCreateInfo, PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
            .vertexBindingDescriptionCount = 1, .vertexAttributeDescriptionCount = 3, .pVertexAttributeDescriptions = attributes,
            .pVertexBindingDescriptions = &(VkVertexInputBindingDescription){.stride = VERTEX_BYTES}),
        .pDepthStencilState = INFO(VkPipelineDepthStencilStateCreateInfo, PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
            .depthTestEnable = has_mesh, .depthWriteEnable = has_mesh, .depthCompareOp = VK_COMPARE_OP_LESS),
        .pInputAssemblyState = INFO(VkPipelineInputAssemblyStateCreateInfo, PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
            .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST),
        .pViewportState = INFO(VkPipelineViewportStateCreateInfo, PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1,
            .pViewports = &(VkViewport){0, 0, size.width, size.height, 0, 1}, .scissorCount = 1, .pScissors = &area),
        .pRasterizationState = INFO(VkPipelineRasterizationStateCreateInfo, PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
            .lineWidth = 1),
        .pMultisampleState = INFO(VkPipelineMultisampleStateCreateInfo, PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
            .rasterizationSamples = 1),
        .pColorBlendState = INFO(VkPipelineColorBlendStateCreateInfo, PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
            .attachmentCount = 1, .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xf})),
        NULL, &pipeline));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdBindVertexBuffers(commands, 0, 1, &mesh.handle, &(VkDeviceSize){0});
    for (int done = 0; stamp(times, done), done < repeats; done++) {
        vkCmdBeginRendering(commands, INFO(VkRenderingInfo, RENDERING_INFO, .renderArea = area, .layerCount = 1,
            .pDepthAttachment = INFO(VkRenderingAttachmentInfo, RENDERING_ATTACHMENT_INFO, .imageView = has_mesh ? depth : NULL,
                .imageLayout = LAYOUT, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR, .clearValue.depthStencil.depth = 1),
            .colorAttachmentCount = 1, .pColorAttachments = INFO(VkRenderingAttachmentInfo, RENDERING_ATTACHMENT_INFO,
                .imageView = view, .imageLayout = LAYOUT, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR)));
        vkCmdDraw(commands, mesh.size / VERTEX_BYTES, 1, 0, 0);
        vkCmdEndRendering(commands);
    }
    Buffer *picture = &buffers[MAX_BINDINGS];
    *picture = new_buffer(4 * size.width * size.height);
    picture->saved_as = words[4];
    vkCmdCopyImageToBuffer(commands, target, LAYOUT, picture->handle, 1,
        &(VkBufferImageCopy){.imageSubresource = level(0), .imageExtent = size});
}

static void open_device(void) {
    VkInstance instance;
    CHECK(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO,
        .pApplicationInfo = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3)), NULL, &instance));
    CHECK(vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu));
    if (!gpu) fail("finding a device");
    VkPhysicalDeviceFeatures2 *all = INFO(VkPhysicalDeviceFeatures2, PHYSICAL_DEVICE_FEATURES_2,
        .pNext = INFO(VkPhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES));
    vkGetPhysicalDeviceFeatures2(gpu, all);
    CHECK(vkCreateDevice(gpu, INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .pNext = all, .queueCreateInfoCount = 1,
        .pQueueCreateInfos = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
            .pQueuePriorities = &(float){1})), NULL, &device));
    VkCommandPool pool;
    CHECK(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &pool));
    CHECK(vkAllocateCommandBuffers(device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool, .commandBufferCount = 1), &commands));
    CHECK(vkBeginCommandBuffer(commands, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
}

int main(int count, char **words) {
    if (count < 7 || atoi(words[1]) < 1) fail("reading the arguments");
    int repeats = atoi(words[1]);
    open_device();
    VkQueryPool times;
    CHECK(vkCreateQueryPool(device, INFO(VkQueryPoolCreateInfo, QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP, .queryCount = repeats + 1), NULL, &times));
    vkCmdResetQueryPool(commands, times, 0, repeats + 1);
    (strcmp(words[2], "draw") ? dispatch : draw)(words + 3, times, repeats);
    CHECK(vkEndCommandBuffer(commands));

    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    CHECK(vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands), NULL));
    CHECK(vkQueueWaitIdle(queue));
    for (Buffer *buffer = buffers; buffer <= buffers + MAX_BINDINGS; buffer++) {
        if (!buffer->saved_as) continue;
        FILE *file = fopen(buffer->saved_as, "wb");
        if (!file || fwrite(buffer->bytes, buffer->size, 1, file) != 1 || fclose(file)) fail(buffer->saved_as);
    }

    uint64_t ticks[repeats + 1], best = UINT64_MAX;
    CHECK(vkGetQueryPoolResults(device, times, 0, repeats + 1, sizeof ticks, ticks, 8, VK_QUERY_RESULT_64_BIT));
    for (int at = 0; at < repeats; at++)
        if (ticks[at + 1] - ticks[at] < best) best = ticks[at + 1] - ticks[at];
    VkPhysicalDeviceProperties about;
    vkGetPhysicalDeviceProperties(gpu, &about);
    printf("%s\n%.9f\n", about.deviceName, best * 1e-9 * about.limits.timestampPeriod);
}
